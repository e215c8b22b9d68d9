/* SPDX-License-Identifier: BSD-3-Clause */

/* --rate, and pacing by it. */
#ifndef PKTGEN_RATE_H
#define PKTGEN_RATE_H

#include "config/option.h"

/* What a frame of so many bytes in memory takes on the wire, with its FCS, preamble and gap. */
static inline uint64_t
wire_bits(uint32_t len)
{
	return (len + 24ULL) * 8;
}

struct rate {
	enum {
		RATE_UNLIMITED,
		RATE_FRAMES,
		RATE_BITS,
		RATE_PERCENT
	} unit;
	double value; /* per second, or per cent of the link's speed */
};

bool rate_parse(struct vn_value *value);

/* Deadlines count from the start, so that rounding and lateness never add up. */
struct pace {
	double ns_per_unit; /* 0 for as fast as can be */
	bool by_bits;
};

/* The rate is not a percentage. */
static inline struct pace
pace_of(struct rate rate)
{
	return (struct pace){rate.unit ? 1e9 / rate.value : 0, rate.unit == RATE_BITS};
}

/* When the frame is due that follows so many frames and bits, in nanoseconds from the start. */
static inline uint64_t
pace_due(struct pace pace, uint64_t frames, double bits)
{
	const double due = (pace.by_bits ? bits : (double)frames) * pace.ns_per_unit;

	return due < 0x1p62 ? (int64_t)due : 1LL << 62;
}

#endif
