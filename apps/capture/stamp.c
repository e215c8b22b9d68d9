/* SPDX-License-Identifier: BSD-3-Clause */
#include "stamp.h"

#define SETTINGS_A_SECOND 200
#define TRIES 3

void
stamper_set(struct stamper *stamper)
{
	const uint64_t hz = rte_get_tsc_hz();
	const double nominal = (double)VN_SECOND / (double)hz;
	uint64_t tsc, time, steady;
	double rate;

	/* Being preempted between the readings would put them out of step. */
	for (int i = 0; i < TRIES; i++) {
		tsc = rte_rdtsc();
		time = vn_clock(CLOCK_REALTIME);
		steady = vn_now();
		if (rte_rdtsc() - tsc < hz / 500000)
			break;
	}
	/*
	 * The EAL's rate can be out by 0.2%.
	 * One far from it spans a suspend, or a change of CPU.
	 */
	rate = (double)(steady - stamper->base_steady) / (double)(tsc - stamper->base_tsc);
	if (!(rate > nominal * 0.99 && rate < nominal * 1.01))
		rate = nominal;
	*stamper = (struct stamper){.base_tsc = tsc,
				    .base_time = time,
				    .free_run = hz / SETTINGS_A_SECOND,
				    .rate = (uint64_t)(rate * (1ULL << STAMP_FRACTION_BITS)),
				    .base_steady = steady,
				    .last = stamper->last};
}
