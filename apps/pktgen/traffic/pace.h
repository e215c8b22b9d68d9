/* SPDX-License-Identifier: BSD-3-Clause */

/* Pacing by --rate. */
#ifndef PKTGEN_PACE_H
#define PKTGEN_PACE_H

#include "config/rate.h"

/* Deadlines count from the start, so that rounding and lateness never add up. */
struct pace {
	double ns_per_unit; /* 0 for as fast as can be */
	bool by_bits;
};

/* The rate is not a percentage. */
static inline struct pace
pace_of(struct vn_rate rate)
{
	return (struct pace){rate.unit ? 1e9 / rate.value : 0, rate.unit == VN_RATE_BITS};
}

/* When the frame is due that follows so many frames and bits, in nanoseconds from the start. */
static inline uint64_t
pace_due(struct pace pace, uint64_t frames, double bits)
{
	const double due = (pace.by_bits ? bits : (double)frames) * pace.ns_per_unit;

	return due < 0x1p62 ? (int64_t)due : 1LL << 62;
}

#endif
