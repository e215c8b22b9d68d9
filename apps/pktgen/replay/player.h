/* SPDX-License-Identifier: BSD-3-Clause */

/* The source of a queue that sends a capture. A replay keeps its order by using one queue. */
#ifndef PKTGEN_PLAYER_H
#define PKTGEN_PLAYER_H

#include "replay.h"
#include "send/sender.h"

/* The stream gives the rate, and the MACs of frames that have none. */
int player_plan(struct senders *senders, struct replay *replay, const struct stream *stream,
		uint64_t count);

#endif
