/* SPDX-License-Identifier: BSD-3-Clause */

/* The source that sends a capture. It keeps the order by having one burst out at a time. */
#ifndef PKTGEN_PLAYER_H
#define PKTGEN_PLAYER_H

#include "replay.h"
#include "send/sender.h"

/* The first stream gives the rate. */
int player_plan(struct senders *senders, struct replay *replay, const struct streams *streams,
		uint64_t count);

#endif
