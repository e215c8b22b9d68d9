/* SPDX-License-Identifier: BSD-3-Clause */

/* The source of a queue that sends streams. Of n queues, queue i takes frames i, i + n, and so on.
 */
#ifndef PKTGEN_GENERATOR_H
#define PKTGEN_GENERATOR_H

#include "sender.h"
#include "traffic/streams.h"

int generator_plan(struct senders *senders, struct streams *streams);

/* While the senders wait: prepare a trial of the streams as they are now, with this run's stamps.
 */
int generator_prepare(struct senders *senders, struct streams *streams, uint32_t run,
		      uint64_t count);

/* In that trial. The context is the senders. */
uint64_t generator_sent(const void *context, unsigned int stream);

#endif
