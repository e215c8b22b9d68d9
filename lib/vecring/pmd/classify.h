/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packet types for four frames at once, one in each lane of a vector. This knows TCP and UDP in
 * plain IPv4 or IPv6, with one VLAN tag or none, and gives what rte_net_get_ptype() would.
 */
#ifndef VECRING_CLASSIFY_H
#define VECRING_CLASSIFY_H

#include "port.h"
#include "vecring/core/copy.h"

/* A comparison gives all ones or zero in each lane. */
typedef int32_t vecring_lanes __attribute__((vector_size(4 * VECRING_GROUP)));

/* In ptype.c. The compiler would build each afresh in a register if it could see them. */
extern const struct vecring_patterns {
	vecring_lanes type_mask, vlan, ipv6, ipv4_mask, ipv4, fragment_mask, protocol_mask, tcp,
		udp;
	vecring_lanes too_short, tag_len, tcp_len;
	vecring_lanes l2_plain, l2_vlan, l3_ipv4, l3_ipv6, l4_tcp, l4_udp;
} vecring_patterns __attribute__((visibility("hidden")));

static VECRING_INLINE vecring_lanes
vecring_choose(vecring_lanes condition, vecring_lanes yes, vecring_lanes no)
{
	return (vecring_lanes)_mm_blendv_ps((__m128)no, (__m128)yes, (__m128)condition);
}

/* The 16 bytes that decide a frame's type. It is loaded just once, since it may lie in a ring. */
#define VECRING_KEY_OFFSET offsetof(struct rte_ether_hdr, ether_type)

static VECRING_INLINE __m128
vecring_load_key(const uint8_t *frame)
{
	return *(const volatile __m128_u *)(frame + VECRING_KEY_OFFSET);
}

/* A lane of the result is 0 if its frame is of another kind. */
static VECRING_INLINE vecring_lanes
vecring_classify(const __m128 keys[VECRING_GROUP], vecring_lanes len)
{
	const struct vecring_patterns *is = &vecring_patterns;
	__m128 word[] = {keys[0], keys[1], keys[2], keys[3]};

	/* Now word[n] has the nth 32 bits of every key. */
	_MM_TRANSPOSE4_PS(word[0], word[1], word[2], word[3]);

	const vecring_lanes tagged = ((vecring_lanes)word[0] & is->type_mask) == is->vlan;
	/* The EtherType with bytes 0 and 1 of the IP header, and then bytes 6 to 9 of that. */
	const vecring_lanes start =
		vecring_choose(tagged, (vecring_lanes)word[1], (vecring_lanes)word[0]);
	const vecring_lanes middle =
		vecring_choose(tagged, (vecring_lanes)word[3], (vecring_lanes)word[2]);

	const vecring_lanes ipv4 =
		((start & is->ipv4_mask) == is->ipv4) & ((middle & is->fragment_mask) == 0);
	const vecring_lanes ipv6 = (start & is->type_mask) == is->ipv6;
	const vecring_lanes protocol =
		vecring_choose(ipv6, middle, middle >> 24) & is->protocol_mask;
	const vecring_lanes tcp = protocol == is->tcp, udp = protocol == is->udp;
	const vecring_lanes fits =
		len > is->too_short + (tagged & is->tag_len) + (ipv6 & tcp & is->tcp_len);
	const vecring_lanes types = (is->l2_plain + (tagged & is->l2_vlan)) | (ipv4 & is->l3_ipv4) |
				    (ipv6 & is->l3_ipv6) | (tcp & is->l4_tcp) | (udp & is->l4_udp);

	return types & (ipv4 | ipv6) & (tcp | udp) & fits;
}

#endif
