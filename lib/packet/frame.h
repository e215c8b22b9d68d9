/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A frame that is read in place, where its sender put it, and needs no mbuf.
 *
 * The sender can still rewrite it. So its Ethernet header is read once, into "head". Programs judge
 * and change that copy, and it is written out in place of the sender's. A check that reads deeper
 * must first copy the whole frame.
 */
#ifndef VN_FRAME_H
#define VN_FRAME_H

#include <stdalign.h>
#include <stdint.h>
#include <string.h>

/* The addresses, one VLAN tag and the type. In a shorter frame the rest of it means nothing. */
#define VN_HEAD_LEN 18

struct vn_frame {
	alignas(32) uint8_t head[VN_HEAD_LEN];
	uint16_t len;
	uint32_t origin; /* of a mirrored frame, as in rte_pmd_vecring.h; or 0 */

	/* Byte i of the frame is data[i], past the head. It may be read in whole lines. */
	const uint8_t *data;
};

/* Of a burst. */
struct vn_tally {
	uint64_t bytes;
	uint64_t longest; /* with 32 bits, gcc moves each length to a vector register and back */

	/*
	 * For short frames in place: how far past each one lies a frame of the next burst, or 0. A
	 * caller that has work to do on each frame can prefetch that meanwhile.
	 */
	size_t lookahead;
};

static inline void
vn_tally_add(struct vn_tally *tally, uint64_t len)
{
	tally->bytes += len;
	tally->longest = tally->longest > len ? tally->longest : len;
}

struct rte_mbuf;

/* What a device offers whose frames can be read in place. Each takes one of its queues.
 * One that can only send such frames has "write" alone. */
struct vn_frame_ops {
	/* Take up to "wanted" frames. If there are any, "release" must follow, and soon. */
	uint16_t (*read)(void *rxq, struct vn_frame *frames, uint16_t wanted,
			 struct vn_tally *tally);
	void (*release)(void *rxq);

	/* Copy frames that were read from this queue, as far as its pool lasts. */
	uint16_t (*to_mbufs)(void *rxq, struct vn_frame *const *frames, struct rte_mbuf **mbufs,
			     uint16_t count);

	/* Copy frames of any queue, as far as there is room. "*bytes" is for those that it took. */
	uint16_t (*write)(void *txq, struct vn_frame *const *frames, uint16_t count,
			  uint64_t *bytes);

	/* How many of the frames that were sent have not been read yet. NULL if that is unknown. */
	uint32_t (*unread)(void *txq);
};

#endif
