/* SPDX-License-Identifier: BSD-3-Clause */

/* A hash that is the same for all frames of a flow: of IP addresses and ports, or else of MACs. */
#ifndef VN_FLOW_H
#define VN_FLOW_H

#include <linux/if_ether.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <nmmintrin.h>
#include <stdbool.h>
#include <stddef.h>

#include "bytes.h"

static inline uint32_t
vn_flow_add(uint32_t hash, const uint8_t *bytes, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, bytes, size);
	return _mm_crc32_u64(hash, word);
}

static inline uint32_t
vn_flow_add_ports(uint32_t hash, uint8_t protocol, const uint8_t *ports, const uint8_t *end)
{
	const bool has_ports =
		protocol == IPPROTO_UDP || protocol == IPPROTO_TCP || protocol == IPPROTO_SCTP;

	return __builtin_expect(has_ports && ports + 4 <= end, 1) ? vn_flow_add(hash, ports, 4)
								  : hash;
}

static inline uint32_t
vn_flow_hash_ipv4(const uint8_t *ip, size_t header_len, const uint8_t *end)
{
	const uint32_t hash = vn_flow_add(0, ip + offsetof(struct iphdr, saddr), 8);

	/* Only a datagram's first fragment has its ports. */
	if (__builtin_expect(vn_get16(ip + offsetof(struct iphdr, frag_off)) & (IP_MF | IP_OFFMASK),
			     0))
		return hash;
	return vn_flow_add_ports(hash, ip[offsetof(struct iphdr, protocol)], ip + header_len, end);
}

/* "head" and "data" are as in struct vn_frame. For an mbuf, both are its data. */
static inline __attribute__((always_inline)) uint32_t
vn_flow_hash(const uint8_t *head, const uint8_t *data, uint32_t len)
{
	/* The usual frame has no tag and no options, so all its fields are at fixed places. */
	if (__builtin_expect(vn_get32(head + 2L * ETH_ALEN) >> 8 == (ETH_P_IP << 8 | 0x45) &&
				     len >= ETH_HLEN + sizeof(struct iphdr) + 4,
			     1))
		return vn_flow_hash_ipv4(data + ETH_HLEN, sizeof(struct iphdr),
					 data + ETH_HLEN + sizeof(struct iphdr) + 4);

	const bool tagged = vn_get16(head + 2L * ETH_ALEN) == ETH_P_8021Q;
	const uint16_t type = vn_get16(head + 2L * ETH_ALEN + 4L * tagged);
	const uint8_t *ip = data + ETH_HLEN + 4L * tagged, *end = data + len;
	uint32_t hash = 0;

	if (type == ETH_P_IP && ip + sizeof(struct iphdr) <= end)
		return vn_flow_hash_ipv4(ip, 4UL * ((tagged ? *ip : head[ETH_HLEN]) & 0xf), end);
	if (type != ETH_P_IPV6 || ip + sizeof(struct ip6_hdr) > end)
		return vn_flow_add(vn_flow_add(0, head, 8), head + 8, 4);
	for (size_t at = offsetof(struct ip6_hdr, ip6_src); at < sizeof(struct ip6_hdr); at += 8)
		hash = vn_flow_add(hash, ip + at, 8);
	return vn_flow_add_ports(hash, ip[offsetof(struct ip6_hdr, ip6_nxt)],
				 ip + sizeof(struct ip6_hdr), end);
}

#endif
