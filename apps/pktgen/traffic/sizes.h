/* SPDX-License-Identifier: BSD-3-Clause */

/* --size: "64", "64-1518", "64:7,594:4,1518:1", "imix", or "random:" and any of these. */
#ifndef PKTGEN_SIZES_H
#define PKTGEN_SIZES_H

#include "config/option.h"

#define SIZES_MAX_ITEMS 32
#define SIZES_MAX_CYCLE 65536
#define FCS 4

/* With the FCS, as the user counts. */
struct sizes {
	unsigned int count; /* 0 if not given */
	bool shuffled, imix;
	struct {
		uint32_t min, max, weight;
	} item[SIZES_MAX_ITEMS];
};

bool sizes_parse(struct vn_value *value);
uint32_t sizes_smallest(const struct sizes *sizes);
uint32_t sizes_largest(const struct sizes *sizes);

static inline struct sizes
sizes_fixed(uint32_t size)
{
	return (struct sizes){.count = 1, .item = {{size, size, 1}}};
}

/* The lengths in memory that a stream goes round. Frame k has len[k % count]. */
struct cycle {
	uint32_t count;
	uint16_t *len;
	uint64_t *bits_before; /* on the wire, for each position and for the end */
};

/* Replaces what "cycle" held. Returns false if memory runs out. */
bool cycle_make(struct cycle *cycle, const struct sizes *sizes, uint64_t seed);

#endif
