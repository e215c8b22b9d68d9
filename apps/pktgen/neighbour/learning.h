/* SPDX-License-Identifier: BSD-3-Clause */
/* The learning frames of RFC 2544, section 23, which show a device where the traffic is to go. */
#ifndef PKTGEN_LEARNING_H
#define PKTGEN_LEARNING_H

#include "neighbour.h"

#define MOST_LEARNED 65536 /* of one stream's destination MACs */

/*
 * For the conductor: send a frame from each destination MAC, on the port that the stream should
 * come back to. Through a router, ask for the gateways again in place of that.
 */
void learning_send(const struct neighbours *neighbours, const struct streams *streams,
		   const struct senders *senders);

/* Why the stream gets too few or none, or NULL. */
const char *learning_obstacle(const struct stream *stream);

#endif
