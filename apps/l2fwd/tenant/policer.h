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
#include "packet/unfinished.h"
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

/* A large frame costs as much as its segments. */
static inline uint64_t
policer_cost(const struct policer *policer, union vn_packet packet, bool in_place)
{
	if (in_place || likely(!vn_is_large(packet.mbuf)))
		return policer->by_bits ? vn_wire_bits(vn_packet_len(packet, in_place)) : 1;

	const struct vn_wire_size size = vn_wire_size(packet.mbuf);

	return policer->by_bits ? vn_wire_bits(size.bytes) + (size.frames - 1) * vn_wire_bits(0)
				: size.frames;
}

/* How many of these frames, from the first on, may pass now. */
static inline unsigned int
police(const struct policer *policer, _Atomic uint64_t *due, const union vn_packet *packets,
       unsigned int count, bool in_place)
{
	const uint64_t now = vn_now() * TICKS_IN_NS;
	uint64_t seen = atomic_load_explicit(due, memory_order_relaxed), start, units;
	const bool one_by_one = policer->by_bits || !in_place;
	unsigned int passed;

	do {
		start = RTE_MAX(seen, now);
		if (start >= now + policer->burst)
			return 0;

		/* The last frame may overdraw this, so that a long one is not starved. */
		const uint64_t credit = (uint64_t)ceil((double)(now + policer->burst - start) /
						       policer->ticks_per_unit);

		units = passed = one_by_one ? 0 : RTE_MIN(credit, (uint64_t)count);
		while (one_by_one && passed < count && units < credit)
			units += policer_cost(policer, packets[passed++], in_place);
	} while (!atomic_compare_exchange_weak(
		due, &seen, start + (uint64_t)((double)units * policer->ticks_per_unit + 0.5)));
	return passed;
}

#endif
