/* SPDX-License-Identifier: BSD-3-Clause */
/* --min-rate for a run of one trial. */
#ifndef PKTGEN_MIN_RATE_H
#define PKTGEN_MIN_RATE_H

#include "trial.h"
#include "verdict/limit.h"

/* Returns 0, or what vn_missed() does. */
int min_rate_conclude(const struct limits *limits, const struct tester *tester,
		      const struct outcome *outcome);

/* Once the workers have ended: how many of the frames that a link took its peer has not read. */
uint64_t unread_on(const struct vn_port *port);

#endif
