/* SPDX-License-Identifier: BSD-3-Clause */
#include "pattern.h"

#include <assert.h>
#include <rte_branch_prediction.h>
#include <rte_common.h>
#include <sys/types.h>

static_assert(sizeof(struct vn_frame) == sizeof(pattern_half) && VN_HEAD_LEN == 18,
	      "one vector holds a head");

static __rte_always_inline bool
copy_frames(const struct pattern *pattern, struct vn_frame *frames, unsigned int count,
	    pattern_half *to)
{
	const pattern_half *bits = (const pattern_half *)pattern->bits,
			   *mask = (const pattern_half *)pattern->mask;
	const pattern_half first_bits = bits[0], second_bits = bits[1];
	const pattern_half of_head = {UINT64_MAX, UINT64_MAX, UINT16_MAX, 0};
	pattern_half first_differences = {0}, second_differences = {0};
	const size_t least_len = pattern->least_len;
	size_t spare = 0;

#pragma GCC unroll 2
	for (struct vn_frame *frame = frames; frame < frames + count; frame++) {
		/* Volatile, so that the bytes that are judged are the very ones that are stored. */
		const volatile pattern_half *from = (const volatile pattern_half *)frame->data;
		/* The head is what will be sent, and the sender may have changed its own since. */
		const pattern_half first = (*(const pattern_half *)frame & of_head) |
					   (from[0] & ~of_head),
				   second = from[1];
		const size_t len = frame->len;

		frame->data = (const uint8_t *)to;
		*to++ = first;
		*to++ = second;
		first_differences |= first ^ first_bits;
		second_differences |= second ^ second_bits;
		spare |= len - least_len;
		if (unlikely(len > PATTERN_LEN))
			for (size_t i = 2; i < RTE_ALIGN_CEIL(len, PATTERN_LEN) / sizeof(*to); i++)
				*to++ = from[i];
	}
	first_differences = (first_differences & mask[0]) | (second_differences & mask[1]);
	return (ssize_t)spare >= 0 && !(first_differences[0] | first_differences[1] |
					first_differences[2] | first_differences[3]);
}

/* DPDK's tuning would split each wide load in two. */
__attribute__((target("avx2,tune=haswell"))) static __rte_noinline bool
copy_frames_avx2(const struct pattern *pattern, struct vn_frame *frames, unsigned int count,
		 pattern_half *to)
{
	return copy_frames(pattern, frames, count, to);
}

bool
pattern_copy_frames(const struct pattern *pattern, struct vn_frame *frames, unsigned int count,
		    uint8_t *room)
{
	if (__builtin_cpu_supports("avx2"))
		return copy_frames_avx2(pattern, frames, count, (pattern_half *)room);
	return copy_frames(pattern, frames, count, (pattern_half *)room);
}
