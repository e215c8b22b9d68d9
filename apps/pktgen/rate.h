/* SPDX-License-Identifier: BSD-3-Clause */

/* --rate, and pacing by it. */
#ifndef PKTGEN_RATE_H
#define PKTGEN_RATE_H

#include "runtime/option.h"

/* What a frame takes on the wire beside its bytes in memory: FCS, preamble and gap. */
#define WIRE_OVERHEAD 24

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
struct pacer {
	double ns_per_unit;
	bool by_bits;
	uint64_t units;
};

/* The rate is in frames or bits. */
static inline struct pacer
pacer_make(struct rate rate)
{
	return (struct pacer){.ns_per_unit = 1e9 / rate.value, .by_bits = rate.unit == RATE_BITS};
}

/* When the next frame is due, in nanoseconds from the start. */
static inline uint64_t
pacer_due(const struct pacer *pacer)
{
	return (uint64_t)((double)pacer->units * pacer->ns_per_unit);
}

static inline void
pacer_add(struct pacer *pacer, uint64_t frames, uint32_t len)
{
	pacer->units += pacer->by_bits ? frames * (len + WIRE_OVERHEAD) * 8 : frames;
}

#endif
