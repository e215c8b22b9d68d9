/* SPDX-License-Identifier: BSD-3-Clause */

/* Packet types, for the frames that rx.c has not classified while copying them. */
#include <rte_net.h>

#include "classify.h"

#define ALL(value)                                                                                 \
	{                                                                                          \
		value, value, value, value                                                         \
	}

const struct vecring_patterns vecring_patterns = {
	.type_mask = ALL(0xffff),
	.vlan = ALL(RTE_BE16(RTE_ETHER_TYPE_VLAN)),
	.ipv6 = ALL(RTE_BE16(RTE_ETHER_TYPE_IPV6)),
	.ipv4_mask = ALL(0xffffff),
	.ipv4 = ALL(RTE_IPV4_VHL_DEF << 16 | RTE_BE16(RTE_ETHER_TYPE_IPV4)),
	.fragment_mask = ALL(RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG)),
	.protocol_mask = ALL(0xff),
	.tcp = ALL(IPPROTO_TCP),
	.udp = ALL(IPPROTO_UDP),
	.too_short = ALL(RTE_ETHER_HDR_LEN + 40 - 1), /* for IPv4 with TCP, or for IPv6 */
	.tag_len = ALL(RTE_VLAN_HLEN),
	.tcp_len = ALL(sizeof(struct rte_tcp_hdr)),
	.l2_plain = ALL(RTE_PTYPE_L2_ETHER),
	.l2_vlan = ALL(RTE_PTYPE_L2_ETHER_VLAN - RTE_PTYPE_L2_ETHER),
	.l3_ipv4 = ALL(RTE_PTYPE_L3_IPV4),
	.l3_ipv6 = ALL(RTE_PTYPE_L3_IPV6),
	.l4_tcp = ALL(RTE_PTYPE_L4_TCP),
	.l4_udp = ALL(RTE_PTYPE_L4_UDP),
};

static inline void
classify_group(struct rte_mbuf *const mbufs[VECRING_GROUP])
{
	const vecring_lanes len = {mbufs[0]->data_len, mbufs[1]->data_len, mbufs[2]->data_len,
				   mbufs[3]->data_len};
	__m128 keys[VECRING_GROUP];

#pragma GCC unroll 4
	for (unsigned int i = 0; i < VECRING_GROUP; i++)
		keys[i] = vecring_load_key(RTE_PTR_ADD(mbufs[i]->buf_addr, RTE_PKTMBUF_HEADROOM));

	const vecring_lanes types = vecring_classify(keys, len);

#pragma GCC unroll 4
	for (unsigned int i = 0; i < VECRING_GROUP; i++)
		mbufs[i]->packet_type = types[i];
}

void
vecring_set_ptypes(struct rte_mbuf *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i + VECRING_GROUP <= count; i += VECRING_GROUP)
		classify_group(mbufs + i);
	for (unsigned int i = 0; i < count; i++)
		if (unlikely(mbufs[i]->packet_type == RTE_PTYPE_UNKNOWN))
			mbufs[i]->packet_type =
				rte_net_get_ptype(mbufs[i], NULL, VECRING_PTYPE_LAYERS);
}

/* One layer costs as much as all of them, and ethdev lets a driver give more than was asked for. */
int
vecring_ptypes_choose(struct rte_eth_dev *dev, uint32_t mask)
{
	vecring_port(dev)->sets_ptypes = mask & VECRING_PTYPE_LAYERS;
	return 0;
}

static const uint32_t supported[] = {
	RTE_PTYPE_L2_ETHER,    RTE_PTYPE_L2_ETHER_VLAN, RTE_PTYPE_L2_ETHER_QINQ, RTE_PTYPE_L3_IPV4,
	RTE_PTYPE_L3_IPV4_EXT, RTE_PTYPE_L3_IPV6,       RTE_PTYPE_L3_IPV6_EXT,   RTE_PTYPE_L4_TCP,
	RTE_PTYPE_L4_UDP,      RTE_PTYPE_L4_SCTP,       RTE_PTYPE_L4_FRAG,       RTE_PTYPE_UNKNOWN,
};

#if RTE_VERSION >= RTE_VERSION_NUM(24, 3, 0, 0)
const uint32_t *
vecring_ptypes_list(struct rte_eth_dev *dev __rte_unused, size_t *count)
{
	*count = RTE_DIM(supported) - 1;
	return supported;
}
#else
const uint32_t *
vecring_ptypes_list(struct rte_eth_dev *dev __rte_unused)
{
	return supported;
}
#endif
