/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Bits that a frame's first line must have. One frame that has passed a slow check gives a pattern,
 * and the many like it then pass in a few vector instructions.
 */
#ifndef L2FWD_PATTERN_H
#define L2FWD_PATTERN_H

#include <stdbool.h>

#include "packet/frame.h"

#define PATTERN_LEN 64

struct pattern {
	alignas(32) uint8_t bits[PATTERN_LEN], mask[PATTERN_LEN];
	uint32_t least_len; /* the mask has nothing past it; UINT32_MAX for a pattern that none fits
			     */
};

typedef uint64_t __attribute__((vector_size(PATTERN_LEN / 2), aligned(1), may_alias)) pattern_half;

/* This reads a whole line, which any mbuf or copy has, however short its frame. */
static inline bool
pattern_fits(const struct pattern *pattern, const uint8_t *frame, uint32_t len)
{
	const pattern_half *bits = (const pattern_half *)pattern->bits;
	const pattern_half *mask = (const pattern_half *)pattern->mask;
	const pattern_half *own = (const pattern_half *)frame;
	const pattern_half differences =
		((own[0] ^ bits[0]) & mask[0]) | ((own[1] ^ bits[1]) & mask[1]);

	return len >= pattern->least_len &&
	       !(differences[0] | differences[1] | differences[2] | differences[3]);
}

/*
 * Move frames that were read in place out of their sender's reach, to "room", in whole lines.
 * Returns whether they all fit the pattern, which costs little in the same pass.
 */
bool pattern_copy_frames(const struct pattern *pattern, struct vn_frame *frames, unsigned int count,
			 uint8_t *room);

#endif
