/* SPDX-License-Identifier: BSD-3-Clause */

/* A frame's header and its 802.1Q tag, whether it is in an mbuf or in place. */
#ifndef L2FWD_TAG_H
#define L2FWD_TAG_H

#include <rte_ether.h>

#include "packet/bytes.h"
#include "port/in_place.h"

#define TAG_OFFSET (2 * RTE_ETHER_ADDR_LEN)
#define TAG_VLAN_BITS 0xfff

/* The bytes that the switch may judge, of which there are VN_HEAD_LEN. */
static __rte_always_inline uint8_t *
packet_head(union vn_packet packet, bool in_place)
{
	return in_place ? packet.frame->head : rte_pktmbuf_mtod(packet.mbuf, uint8_t *);
}

/* How many bytes follow from there: for a chain, those of its first mbuf. */
static __rte_always_inline uint32_t
packet_head_len(union vn_packet packet, bool in_place)
{
	return in_place ? packet.frame->len : packet.mbuf->data_len;
}

/* The frame in an mbuf that may be rewritten and has room for a tag. NULL means it is freed. */
static inline struct rte_mbuf *
mbuf_unshare(struct rte_mbuf *mbuf)
{
	struct rte_mbuf *copy;

	if (likely(rte_mbuf_refcnt_read(mbuf) == 1 && RTE_MBUF_DIRECT(mbuf) &&
		   rte_pktmbuf_headroom(mbuf) >= RTE_VLAN_HLEN))
		return mbuf;
	copy = rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX);
	rte_pktmbuf_free(mbuf);
	return copy;
}

static inline void
put_tag(uint8_t *head, uint16_t vlan)
{
	vn_put32(head + TAG_OFFSET, (uint32_t)RTE_ETHER_TYPE_VLAN << 16 | vlan);
}

/* Remove its tag, or add one. Only the addresses move. It may fail as mbuf_unshare() does. */
static inline struct rte_mbuf *
mbuf_toggle_tag(struct rte_mbuf *mbuf, bool tagged, uint16_t vlan)
{
	const int growth = tagged ? -RTE_VLAN_HLEN : RTE_VLAN_HLEN;
	uint8_t addresses[TAG_OFFSET], *frame;

	mbuf = mbuf_unshare(mbuf);
	if (unlikely(!mbuf))
		return NULL;
	frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	memcpy(addresses, frame, sizeof(addresses));
	memcpy(frame - growth, addresses, sizeof(addresses));
	if (!tagged)
		put_tag(frame - growth, vlan);
	mbuf->data_off -= growth;
	mbuf->data_len += growth;
	mbuf->pkt_len += growth;
	return mbuf;
}

/* The same in place: the rest moves as it is copied out. Returns false if it gets too long. */
static inline bool
frame_toggle_tag(struct vn_frame *frame, bool tagged, uint16_t vlan)
{
	uint8_t *tag = frame->head + TAG_OFFSET;

	if (tagged) {
		memcpy(tag, tag + RTE_VLAN_HLEN, RTE_ETHER_TYPE_LEN);
		memcpy(tag + RTE_ETHER_TYPE_LEN, frame->data + VN_HEAD_LEN, RTE_VLAN_HLEN);
		frame->data += RTE_VLAN_HLEN;
		frame->len -= RTE_VLAN_HLEN;
		return true;
	}
	memcpy(tag + RTE_VLAN_HLEN, tag, RTE_ETHER_TYPE_LEN);
	put_tag(frame->head, vlan);
	frame->data -= RTE_VLAN_HLEN;
	return !__builtin_add_overflow(frame->len, RTE_VLAN_HLEN, &frame->len);
}

#endif
