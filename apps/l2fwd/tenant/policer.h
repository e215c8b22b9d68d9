/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A limit on a rate. Each frame moves a due time on by its cost, and passes unless that time is
 * more than the burst ahead. The time is one word that all workers share, changed once a burst.
 */
#ifndef L2FWD_POLICER_H
#define L2FWD_POLICER_H

#include <math.h>
#include <stdatomic.h>

#include "config/rate.h"
#include "packet/either.h"
#include "util/clock.h"

/* A frame can cost under a nanosecond. 64 bits of these last for 36 years. */
#define TICKS_IN_NS 16

struct policer {
	double ticks_per_unit; /* 0 for no limit */
	uint64_t burst;        /* in ticks */
	bool by_bits;
};

static inline struct policer
policer_of(struct vn_rate rate, uint64_t burst)
{
	return (struct policer){rate.unit ? (double)VN_SECOND * TICKS_IN_NS / rate.value : 0,
				burst * TICKS_IN_NS, rate.unit == VN_RATE_BITS};
}

/* How many of these frames, from the first on, may pass now. */
static inline unsigned int
police(const struct policer *policer, _Atomic uint64_t *due, const union vn_packet *packets,
       unsigned int count, bool in_place)
{
	const uint64_t now = vn_now() * TICKS_IN_NS;
	uint64_t seen = atomic_load_explicit(due, memory_order_relaxed), start, units;
	unsigned int passed;

	do {
		start = RTE_MAX(seen, now);
		if (start >= now + policer->burst)
			return 0;

		/* The last frame may overdraw this, so that a long one is not starved. */
		const uint64_t credit = (uint64_t)ceil((double)(now + policer->burst - start) /
						       policer->ticks_per_unit);

		units = passed = policer->by_bits ? 0 : RTE_MIN(credit, (uint64_t)count);
		while (policer->by_bits && passed < count && units < credit)
			units += vn_wire_bits(vn_packet_len(packets[passed++], in_place));
	} while (!atomic_compare_exchange_weak(
		due, &seen, start + (uint64_t)((double)units * policer->ticks_per_unit + 0.5)));
	return passed;
}

#endif
