/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The wall clock by way of the TSC. Each worker has its own, which reads the real clock again once
 * it has run free for a few milliseconds. So it follows NTP, and needs no two CPUs' counters to
 * agree.
 */
#ifndef CAPTURE_STAMP_H
#define CAPTURE_STAMP_H

#include <rte_cycles.h>

#include "util/clock.h"

#define STAMP_FRACTION_BITS 32

struct stamper {
	uint64_t base_tsc, base_time, free_run; /* the last in cycles */
	uint64_t rate;                          /* nanoseconds to a cycle, in fixed point */
	uint64_t base_steady;                   /* CLOCK_MONOTONIC, which is never stepped */
	uint64_t last;
};

void stamper_set(struct stamper *stamper);

/* The clock can be set back, but stamps do not go back with it. */
static inline uint64_t
stamp_now(struct stamper *stamper)
{
	uint64_t cycles = rte_rdtsc() - stamper->base_tsc;

	if (unlikely(cycles >= stamper->free_run)) {
		stamper_set(stamper);
		cycles = 0;
	}
	stamper->last = RTE_MAX(stamper->last, stamper->base_time + (cycles * stamper->rate >>
								     STAMP_FRACTION_BITS));
	return stamper->last;
}

#endif
