/* SPDX-License-Identifier: BSD-3-Clause */

/* One trial: start the senders, wait for them, and then wait for what is on its way. */
#ifndef PKTGEN_TRIAL_H
#define PKTGEN_TRIAL_H

#include "measure/measure.h"
#include "neighbour/neighbour.h"
#include "send/sender.h"
#include "traffic/streams.h"

/* Frames that were counted are complete once this has passed without another. */
#define TIME_FOR_DUPLICATES (20 * VN_MS)

/* What a trial runs on. */
struct tester {
	struct streams streams;
	struct senders senders;
	struct measure measure;
	struct neighbours neighbours;
	uint64_t linger;
	bool fixed_linger; /* it is the whole wait, and not a silence */

	/* For the program's only trial: where to put the times of its sending, as they are known.
	 */
	_Atomic uint64_t *started, *ended;
};

struct outcome {
	uint64_t started, ended;     /* the sending */
	uint64_t time;               /* that its frames took, less any hiccup at the end */
	uint64_t behind;             /* the schedule, or 0 if not by enough to matter */
	const struct vn_port *stuck; /* was dead or took nothing at the end, or NULL */
	bool pushed_back;            /* a full port held the senders up for much of the time */
};

/* Send the streams as they are now. Returns -EINTR if the program is stopped meanwhile. */
int trial_run(struct tester *tester, uint64_t count, uint64_t duration, struct outcome *outcome);

/* Returns -EINTR if the program is stopped meanwhile. */
int trial_wait(const struct tester *tester, uint64_t time);

#endif
