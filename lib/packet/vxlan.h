/* SPDX-License-Identifier: BSD-3-Clause */

/* VXLAN's headers (RFC 7348), on flat frames. */
#ifndef VN_VXLAN_H
#define VN_VXLAN_H

#include <linux/if_ether.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "bytes.h"
#include "packet.h"

#define VN_VXLAN_PORT 4789
#define VN_VXLAN_VNIS (1 << 24)
#define VN_VXLAN_HEADER_LEN 8
#define VN_VXLAN_HAS_VNI 0x08

/* Ethernet, IP, UDP and VXLAN. */
#define VN_VXLAN_IPV4_LEN 50
#define VN_VXLAN_IPV6_LEN 70

/* One direction of a tunnel. IPv4 addresses are in their mapped form. */
struct vn_vxlan_path {
	uint8_t source_mac[6], destination_mac[6];
	struct in6_addr source, destination;
	uint16_t port;
	uint32_t vni;
};

/* The headers of such a path, but for what depends on the frame. */
struct vn_vxlan_template {
	uint8_t bytes[VN_VXLAN_IPV6_LEN];
	uint16_t len;
	uint32_t ip_sum; /* of IPv4's header, without its length */
};

void vn_vxlan_prepare(struct vn_vxlan_template *template, const struct vn_vxlan_path *path);

/* Over IPv6, where a receiver may insist on a UDP checksum. */
void vn_vxlan_wrap_ipv6(const struct vn_vxlan_template *template, uint8_t *outer, uint32_t len,
			uint16_t source_port);

/* Write the headers at "outer". The frame follows them, and "len" is of both. */
static inline void
vn_vxlan_wrap(const struct vn_vxlan_template *template, uint8_t *outer, uint32_t len, uint32_t flow)
{
	const uint16_t source_port = 0xc000 | flow; /* the dynamic range */
	uint8_t *ip = outer + 14, *udp = ip + sizeof(struct iphdr);
	uint32_t sum = template->ip_sum + len - 14;

	if (template->len == VN_VXLAN_IPV6_LEN) {
		vn_vxlan_wrap_ipv6(template, outer, len, source_port);
		return;
	}
	memcpy(outer, template->bytes, VN_VXLAN_IPV4_LEN);
	vn_put16(ip + offsetof(struct iphdr, tot_len), len - 14);
	vn_put16(ip + offsetof(struct iphdr, check), ~(sum + (sum >> 16)));
	vn_put16(udp + offsetof(struct udphdr, source), source_port);
	vn_put16(udp + offsetof(struct udphdr, len), outer + len - udp);
}

/* A frame that has come, as far as it looks like VXLAN. */
struct vn_vxlan_frame {
	struct vn_headers headers;
	struct in6_addr source, destination;
	uint16_t port;
	uint32_t vni;
	uint32_t start, end; /* of the inner frame */
};

static inline void
vn_vxlan_read_address(struct in6_addr *address, const uint8_t *bytes, bool ipv6)
{
	*address = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff}};
	if (ipv6)
		memcpy(address, bytes, sizeof(*address));
	else
		memcpy(&address->s6_addr32[3], bytes, sizeof(struct in_addr));
}

static inline bool
vn_is_whole_udp(const uint8_t *ip, bool ipv6)
{
	if (ipv6)
		return ip[0] >> 4 == 6 && ip[offsetof(struct ip6_hdr, ip6_nxt)] == IPPROTO_UDP;
	return ip[0] == 0x45 && ip[offsetof(struct iphdr, protocol)] == IPPROTO_UDP &&
	       !(vn_get16(ip + offsetof(struct iphdr, frag_off)) & (IP_MF | IP_OFFMASK));
}

/* Returns false unless it is a whole UDP datagram with a VNI, behind one 802.1Q tag at most. */
static inline bool
vn_vxlan_find(struct vn_vxlan_frame *found, const uint8_t *frame, uint32_t len)
{
	if (len < VN_VXLAN_IPV4_LEN)
		return false;

	const uint16_t l2_len = ETH_HLEN + (vn_get16(frame + ETH_HLEN - 2) == ETH_P_8021Q ? 4 : 0);
	const uint16_t type = vn_get16(frame + l2_len - 2);
	const bool ipv6 = type == ETH_P_IPV6;
	const uint16_t l3_len = ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct iphdr);
	const uint8_t *ip = frame + l2_len, *udp = ip + l3_len,
		      *vxlan = udp + sizeof(struct udphdr);

	found->start = vxlan + VN_VXLAN_HEADER_LEN - frame;
	if ((!ipv6 && type != ETH_P_IP) || found->start > len || !vn_is_whole_udp(ip, ipv6) ||
	    !(vxlan[0] & VN_VXLAN_HAS_VNI))
		return false;
	found->headers =
		(struct vn_headers){l2_len, l3_len, sizeof(struct udphdr), ipv6, IPPROTO_UDP};
	vn_vxlan_read_address(&found->source, udp - (ipv6 ? 32 : 8), ipv6);
	vn_vxlan_read_address(&found->destination, udp - (ipv6 ? 16 : 4), ipv6);
	found->port = vn_get16(udp + offsetof(struct udphdr, dest));
	found->vni = vn_get32(vxlan + 4) >> 8;
	found->end = udp - frame + vn_get16(udp + offsetof(struct udphdr, len));

	/* An IPv6 packet must not pass for an IPv4 one. */
	return found->end <= len && !(ipv6 && IN6_IS_ADDR_V4MAPPED(&found->destination));
}

/* Of a header with no options. */
static inline bool
vn_plain_ipv4_sum_is_good(const uint8_t *ip)
{
	uint32_t words[sizeof(struct iphdr) / 4];

	memcpy(words, ip, sizeof(words));
	return ((uint64_t)words[0] + words[1] + words[2] + words[3] + words[4]) % 0xffff == 0;
}

/* Whether its lengths and checksums are right. An "unfinished" one has no UDP checksum yet. */
static inline bool
vn_vxlan_is_sound(const struct vn_vxlan_frame *found, const uint8_t *frame, bool unfinished)
{
	const struct vn_headers headers = found->headers;
	const uint8_t *ip = frame + headers.l2_len, *udp = ip + headers.l3_len;
	const uint8_t *end = headers.ipv6 ? udp + vn_get16(ip + offsetof(struct ip6_hdr, ip6_plen))
					  : ip + vn_get16(ip + offsetof(struct iphdr, tot_len));

	return found->end >= found->start + ETH_HLEN && end == frame + found->end &&
	       (headers.ipv6 || vn_plain_ipv4_sum_is_good(ip)) &&
	       (unfinished || vn_get16(udp + VN_UDP_CHECKSUM_OFFSET) == 0 ||
		vn_l4_checksum_is_good(&headers, frame));
}

/* Where the two ECN bits lie in an IP header's second byte. */
static inline unsigned int
vn_ecn_shift(const struct vn_headers *headers)
{
	return headers->ipv6 ? 4 : 0;
}

void vn_vxlan_mark_inner(uint8_t *inner, uint32_t len);

/* Pass a congestion mark on to the inner packet (RFC 6040). */
static inline void
vn_vxlan_pass_mark(const struct vn_vxlan_frame *found, uint8_t *frame)
{
	if (IPTOS_ECN(frame[found->headers.l2_len + 1] >> vn_ecn_shift(&found->headers)) ==
	    IPTOS_ECN_CE)
		vn_vxlan_mark_inner(frame + found->start, found->end - found->start);
}

#endif
