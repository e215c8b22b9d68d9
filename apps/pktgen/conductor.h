/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Workers send and receive. The conductor is the thread that tells them when: it resolves gateways,
 * runs one trial or the many of RFC 2544, and ends the program. Each part uses only those before
 * it:
 *
 *   measure, traffic, verdict, send, replay, neighbour, receiver, trial, rfc2544, min_rate,
 *   options, conductor, main
 */
#ifndef PKTGEN_CONDUCTOR_H
#define PKTGEN_CONDUCTOR_H

#include "options.h"
#include "rfc2544/results.h"
#include "trial.h"

struct results {
	int status;             /* 0 or an error */
	struct outcome outcome; /* of the only trial */
	struct rfc2544 rfc2544;
};

struct conductor {
	const struct options *options;
	struct tester *tester;
	struct results *results;
};

/* The thread's function. The context is a struct conductor. */
void *conduct(void *context);

/* After a run of one trial: log its results, and check that it sent all and met its limits. */
int conclude(const struct conductor *conductor, const struct measure_report *report);

#endif
