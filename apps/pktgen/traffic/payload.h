/* SPDX-License-Identifier: BSD-3-Clause */
/* --payload: what follows a frame's headers and stamp. */
#ifndef PKTGEN_PAYLOAD_H
#define PKTGEN_PAYLOAD_H

#include "config/option.h"

#define MAX_PATTERN 1024
#define LONGEST_PAYLOAD 65536
/* A random payload starts at one of so many places in the same random bytes. */
#define PAYLOAD_STARTS 65536

struct payload_spec {
	bool given, random;
	unsigned int len; /* of the pattern, which repeats; 0 for zeros */
	uint8_t pattern[MAX_PATTERN];
};

/* Sums of every beginning make any stretch's checksum one subtraction. */
struct payload {
	uint64_t key;
	uint32_t starts; /* 1 unless it is random */
	uint8_t bytes[2 * PAYLOAD_STARTS + LONGEST_PAYLOAD];
	uint32_t sum_before[2 * PAYLOAD_STARTS + LONGEST_PAYLOAD + 1];
};

bool payload_parse(struct vn_value *value);

/* 0, 1, 2 and so on to 255. */
struct payload_spec payload_increment(void);

static inline bool
payload_is_zeros(const struct payload_spec *spec)
{
	return spec->len == 0 && !spec->random;
}

/* Returns NULL if memory runs out. */
struct payload *payload_make(const struct payload_spec *spec, uint64_t seed);

#endif
