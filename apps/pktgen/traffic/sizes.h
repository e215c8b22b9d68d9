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
	struct size_item {
		uint32_t min, max, weight;
		bool imix; /* in a list of sizes that are tried one by one */
	} item[SIZES_MAX_ITEMS];
};

bool sizes_parse(struct vn_value *value);
uint32_t sizes_smallest(const struct sizes *sizes);
uint32_t sizes_largest(const struct sizes *sizes);
double sizes_mean(const struct sizes *sizes);

static inline struct sizes
sizes_fixed(uint32_t size)
{
	return (struct sizes){.count = 1, .item = {{size, size, 1, false}}};
}

/* The simple IMIX, whose smallest frames may have to be larger than 64. */
static inline struct sizes
sizes_imix(uint32_t least)
{
	return (struct sizes){
		3,
		true,
		true,
		{{least, least, 7, false}, {594, 594, 4, false}, {1518, 1518, 1, false}}};
}

static inline struct size_item
sizes_imix_item(void)
{
	return (struct size_item){64, 1518, 1, true};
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
