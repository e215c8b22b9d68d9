/* SPDX-License-Identifier: BSD-3-Clause */

/* A token bucket whose tokens are nanoseconds: it refills as fast as time passes. */
#ifndef VECRING_ALLOWANCE_H
#define VECRING_ALLOWANCE_H

#include "util/clock.h"

struct vecring_allowance {
	uint64_t burst;
	uint64_t full_at;
};

static inline void
vecring_allowance_spend(struct vecring_allowance *allowance, uint64_t cost)
{
	const uint64_t now = vn_now();

	allowance->full_at = (allowance->full_at > now ? allowance->full_at : now) + cost;
}

/* The time from which it is no longer overdrawn. */
static inline uint64_t
vecring_allowance_due(const struct vecring_allowance *allowance)
{
	return allowance->full_at > allowance->burst ? allowance->full_at - allowance->burst : 0;
}

#endif
