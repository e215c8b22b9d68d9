/* SPDX-License-Identifier: BSD-3-Clause */

/* Changing a frame's 802.1Q tag. Each returns NULL, having freed the frame, for want of an mbuf. */
#ifndef L2FWD_TAG_H
#define L2FWD_TAG_H

#include <rte_ether.h>

#include "packet/bytes.h"

#define TAG_OFFSET (2 * RTE_ETHER_ADDR_LEN)
#define TAG_VLAN_BITS 0xfff

/* The same frame in an mbuf that may be rewritten, and has room for a tag. */
static inline struct rte_mbuf *
tag_unshare(struct rte_mbuf *mbuf)
{
	struct rte_mbuf *copy;

	if (likely(rte_mbuf_refcnt_read(mbuf) == 1 && RTE_MBUF_DIRECT(mbuf) &&
		   rte_pktmbuf_headroom(mbuf) >= RTE_VLAN_HLEN))
		return mbuf;
	copy = rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX);
	rte_pktmbuf_free(mbuf);
	return copy;
}

/* Remove the tag that it has, or add one. Only the addresses move. */
static inline struct rte_mbuf *
tag_toggle(struct rte_mbuf *mbuf, bool tagged, uint16_t vlan)
{
	const int growth = tagged ? -RTE_VLAN_HLEN : RTE_VLAN_HLEN;
	uint8_t addresses[TAG_OFFSET], *frame;

	mbuf = tag_unshare(mbuf);
	if (unlikely(!mbuf))
		return NULL;
	frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	memcpy(addresses, frame, sizeof(addresses));
	memcpy(frame - growth, addresses, sizeof(addresses));
	if (!tagged)
		vn_put32(frame - growth + TAG_OFFSET, (uint32_t)RTE_ETHER_TYPE_VLAN << 16 | vlan);
	mbuf->data_off -= growth;
	mbuf->data_len += growth;
	mbuf->pkt_len += growth;
	return mbuf;
}

/* Put a VLAN in a tag that has only a priority. */
static inline struct rte_mbuf *
tag_complete(struct rte_mbuf *mbuf, uint16_t vlan)
{
	mbuf = tag_unshare(mbuf);
	if (mbuf) {
		uint8_t *control = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, TAG_OFFSET + 2);

		vn_put16(control, vn_get16(control) | vlan);
	}
	return mbuf;
}

#endif
