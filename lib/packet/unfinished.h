/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames that a kernel or a guest has left for a NIC to finish. An unfinished frame has only the
 * pseudo-header's sum in its TCP or UDP checksum. A large one is also to be cut into TCP segments.
 * Its mbuf says so as DPDK's virtio driver would, and has all its headers in the first segment.
 */
#ifndef VN_UNFINISHED_H
#define VN_UNFINISHED_H

#include <linux/virtio_net.h>

#include <rte_mbuf.h>

#include "packet.h"

#define VN_UNFINISHED_FLAGS (RTE_MBUF_F_RX_L4_CKSUM_MASK | RTE_MBUF_F_RX_LRO)

static inline bool
vn_is_unfinished(const struct rte_mbuf *mbuf)
{
	return (mbuf->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_NONE;
}

static inline bool
vn_is_large(const struct rte_mbuf *mbuf)
{
	return (mbuf->ol_flags & RTE_MBUF_F_RX_LRO) && vn_is_unfinished(mbuf);
}

/* Makes the finished frames that an unfinished one stands for. */
struct vn_finisher {
	const struct rte_mbuf *mbuf;
	uint32_t count; /* of those frames */

	uint16_t checksum_start, checksum_offset;
	uint16_t segment_size;     /* 0 unless it is to be cut */
	struct vn_headers headers; /* of the checksum's packet; l4_len is 0 if they are unknown */
	struct vn_headers outer;   /* the frame's first, which differ from those in a tunnel */
};

/* For a frame that has just come, with its sender's word. Returns false if that is not true. */
bool vn_finisher_start(struct vn_finisher *finisher, const struct rte_mbuf *mbuf,
		       const struct virtio_net_hdr *header);

/* Mark that frame as unfinished, if it is plain enough for any port that takes such frames. */
bool vn_finisher_defer(const struct vn_finisher *finisher, struct rte_mbuf *mbuf);

/* For a frame that is so marked. */
bool vn_finisher_resume(struct vn_finisher *finisher, const struct rte_mbuf *mbuf);

/* Make one of the frames, and leave the original as it is. Returns NULL if the pool is empty. */
struct rte_mbuf *vn_finisher_make(const struct vn_finisher *finisher, uint32_t index);

/* What a frame comes to on a wire. */
struct vn_wire_size {
	uint32_t frames, longest, bytes;
};

struct vn_wire_size vn_wire_size(const struct rte_mbuf *mbuf);

#endif
