/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A frame in an mbuf, or one that is read in place. All of a burst are of one kind, which its
 * holder knows. "in_place" is a constant in a fast loop, so that each kind gets a loop of its own.
 */
#ifndef VN_EITHER_H
#define VN_EITHER_H

#include <stdbool.h>

#include <rte_mbuf.h>

#include "frame.h"

union vn_packet {
	struct rte_mbuf *mbuf;
	struct vn_frame *frame;
};

static __rte_always_inline uint32_t
vn_packet_len(union vn_packet packet, bool in_place)
{
	return in_place ? packet.frame->len : packet.mbuf->pkt_len;
}

#endif
