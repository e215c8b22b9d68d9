/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Workers send and receive. The conductor is the thread that tells them when: it resolves gateways,
 * runs one trial or the many of RFC 2544, and ends the program. Each part uses only those before
 * it:
 *
 *   measure, traffic, send, replay, neighbour, receiver, trial, rfc2544, options, conductor, main
 */
#ifndef PKTGEN_CONDUCTOR_H
#define PKTGEN_CONDUCTOR_H

#include "options.h"
#include "rfc2544/results.h"
#include "trial.h"

struct results {
	int status;            /* 0 or an error */
	const char *cut_short; /* why frames that were asked for were not offered, or NULL */
	uint64_t behind; /* how far the only trial fell behind its schedule, if that matters */
	struct rfc2544 rfc2544;
};

struct conductor {
	const struct options *options;
	struct tester *tester;
	struct neighbours *neighbours;
	struct results *results;
};

/* The thread's function. The context is a struct conductor. */
void *conduct(void *context);

#endif
