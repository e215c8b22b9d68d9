/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packet types. They are read from our copy of a frame, which the peer can no longer change.
 *
 * TCP and UDP in plain IPv4 or IPv6, with one VLAN tag or none, are classified four frames at a
 * time. DPDK's parser does the rest, and would give the same answer for these.
 */
#include <rte_net.h>

#include "port.h"

#define LAYERS (RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK)
#define LANES 4

/* Frames that may be too short for their headers take the slow path. */
#define MIN_LEN (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + 40) /* IPv4 and TCP, or IPv6 */
#define TCP_HEADER_LEN 20

/* A lane for each frame. A comparison gives all ones or zero in each. */
typedef int32_t lanes __attribute__((vector_size(4 * LANES)));

static inline lanes
choose(lanes condition, lanes yes, lanes no)
{
	return (lanes)_mm_blendv_ps((__m128)no, (__m128)yes, (__m128)condition);
}

/* The four 32-bit words of each frame from its EtherType on, so that word[n] has every nth one. */
static inline void
load_words(struct rte_mbuf *const mbufs[LANES], lanes word[4])
{
	__m128 row[LANES];

#pragma GCC unroll 4
	for (unsigned int i = 0; i < LANES; i++)
		row[i] = _mm_loadu_ps(RTE_PTR_ADD(mbufs[i]->buf_addr,
						  RTE_PKTMBUF_HEADROOM + 2 * RTE_ETHER_ADDR_LEN));
	_MM_TRANSPOSE4_PS(row[0], row[1], row[2], row[3]);
	memcpy(word, row, sizeof(row));
}

/* Returns the frames' types, with 0 for any that needs the slow path. */
static inline lanes
classify(struct rte_mbuf *const mbufs[LANES])
{
	const lanes len = {mbufs[0]->data_len, mbufs[1]->data_len, mbufs[2]->data_len,
			   mbufs[3]->data_len};
	lanes word[4];

	load_words(mbufs, word);

	const lanes tagged = (word[0] & 0xffff) == RTE_BE16(RTE_ETHER_TYPE_VLAN);
	/* The EtherType with bytes 0 and 1 of the IP header, and then bytes 6 to 9 of that. */
	const lanes start = choose(tagged, word[1], word[0]);
	const lanes middle = choose(tagged, word[3], word[2]);

	const lanes whole =
		(middle & RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG)) == 0;
	const lanes ipv4 =
		((start & 0xffffff) == (RTE_IPV4_VHL_DEF << 16 | RTE_BE16(RTE_ETHER_TYPE_IPV4))) &
		whole;
	const lanes ipv6 = (start & 0xffff) == RTE_BE16(RTE_ETHER_TYPE_IPV6);
	const lanes protocol = choose(ipv6, middle, middle >> 24) & 0xff;
	const lanes tcp = protocol == IPPROTO_TCP, udp = protocol == IPPROTO_UDP;
	const lanes fits = len > MIN_LEN - 1 + (ipv6 & tcp & TCP_HEADER_LEN);

	const lanes types =
		(RTE_PTYPE_L2_ETHER ^ (tagged & (RTE_PTYPE_L2_ETHER ^ RTE_PTYPE_L2_ETHER_VLAN))) |
		(ipv4 & RTE_PTYPE_L3_IPV4) | (ipv6 & RTE_PTYPE_L3_IPV6) | (tcp & RTE_PTYPE_L4_TCP) |
		(udp & RTE_PTYPE_L4_UDP);

	return types & (ipv4 | ipv6) & (tcp | udp) & fits;
}

static inline void
set_four(struct rte_mbuf *const mbufs[LANES])
{
	const lanes types = classify(mbufs);

#pragma GCC unroll 4
	for (unsigned int i = 0; i < LANES; i++)
		mbufs[i]->packet_type = types[i];
	if (likely(_mm_movemask_ps((__m128)(types == 0)) == 0))
		return;
	for (unsigned int i = 0; i < LANES; i++)
		if (mbufs[i]->packet_type == 0)
			mbufs[i]->packet_type = rte_net_get_ptype(mbufs[i], NULL, LAYERS);
}

void
vecring_set_ptypes(struct rte_mbuf **mbufs, unsigned int count)
{
	unsigned int done = 0;

	for (; done + LANES <= count; done += LANES)
		set_four(mbufs + done);
	for (; done < count; done++)
		mbufs[done]->packet_type = rte_net_get_ptype(mbufs[done], NULL, LAYERS);
}

/* One layer costs as much as all of them, and ethdev lets a driver give more than was asked for. */
int
vecring_ptypes_choose(struct rte_eth_dev *dev, uint32_t mask)
{
	vecring_port(dev)->sets_ptypes = mask & LAYERS;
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
