/* SPDX-License-Identifier: BSD-3-Clause */

#include "vxlan.h"

#include <linux/if_ether.h>
#include <netinet/ip6.h>

#define HEADER_LEN 8
#define HAS_VNI 0x08
#define HOP_LIMIT 64
#define TAG_LEN 4

void
vn_vxlan_prepare(struct vn_vxlan_template *template, const struct vn_vxlan_path *path)
{
	const bool ipv6 = !IN6_IS_ADDR_V4MAPPED(&path->source);
	uint8_t *ip = template->bytes + ETH_HLEN, *udp;

	memset(template, 0, sizeof(*template));
	template->len = ipv6 ? VN_VXLAN_IPV6_LEN : VN_VXLAN_IPV4_LEN;
	memcpy(template->bytes, path->destination_mac, ETH_ALEN);
	memcpy(template->bytes + ETH_ALEN, path->source_mac, ETH_ALEN);
	vn_put16(ip - 2, ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	if (ipv6) {
		const struct ip6_hdr header = {.ip6_flow = htonl(6 << 28),
					       .ip6_nxt = IPPROTO_UDP,
					       .ip6_hlim = HOP_LIMIT,
					       .ip6_src = path->source,
					       .ip6_dst = path->destination};

		memcpy(ip, &header, sizeof(header));
	} else {
		/* A datagram that is never fragmented needs no identification (RFC 6864). */
		const struct iphdr header = {.version = 4,
					     .ihl = 5,
					     .frag_off = htons(IP_DF),
					     .ttl = HOP_LIMIT,
					     .protocol = IPPROTO_UDP,
					     .saddr = path->source.s6_addr32[3],
					     .daddr = path->destination.s6_addr32[3]};

		memcpy(ip, &header, sizeof(header));
		for (size_t at = 0; at < sizeof(header); at += 2)
			template->ip_sum += vn_get16(ip + at);
		while (template->ip_sum >> 16)
			template->ip_sum = (template->ip_sum & 0xffff) + (template->ip_sum >> 16);
	}
	udp = template->bytes + template->len - HEADER_LEN - sizeof(struct udphdr);
	vn_put16(udp + offsetof(struct udphdr, dest), path->port);
	udp[sizeof(struct udphdr)] = HAS_VNI;
	vn_put32(udp + sizeof(struct udphdr) + 4, path->vni << 8);
}

void
vn_vxlan_wrap_ipv6(const struct vn_vxlan_template *template, uint8_t *outer, uint32_t len,
		   uint16_t source_port)
{
	static const struct vn_headers headers = {ETH_HLEN, sizeof(struct ip6_hdr),
						  sizeof(struct udphdr), true, IPPROTO_UDP};
	uint8_t *udp = outer + headers.l2_len + headers.l3_len;

	memcpy(outer, template->bytes, VN_VXLAN_IPV6_LEN);
	vn_ip_set_end(&headers, outer, len);
	vn_put16(udp + offsetof(struct udphdr, source), source_port);
	vn_put16(udp + offsetof(struct udphdr, len), outer + len - udp);
	vn_l4_checksum(&headers, outer);
}

static void
read_address(struct in6_addr *address, const uint8_t *bytes, bool ipv6)
{
	*address = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff}};
	if (ipv6)
		memcpy(address, bytes, sizeof(*address));
	else
		memcpy(&address->s6_addr32[3], bytes, sizeof(struct in_addr));
}

static bool
is_whole_udp(const uint8_t *ip, bool ipv6)
{
	if (ipv6)
		return ip[0] >> 4 == 6 && ip[offsetof(struct ip6_hdr, ip6_nxt)] == IPPROTO_UDP;
	return ip[0] == 0x45 && ip[offsetof(struct iphdr, protocol)] == IPPROTO_UDP &&
	       !(vn_get16(ip + offsetof(struct iphdr, frag_off)) & (IP_MF | IP_OFFMASK));
}

bool
vn_vxlan_find(struct vn_vxlan_frame *found, const uint8_t *frame, uint32_t len)
{
	if (len < VN_VXLAN_IPV4_LEN)
		return false;

	const uint16_t l2_len =
		ETH_HLEN + (vn_get16(frame + ETH_HLEN - 2) == ETH_P_8021Q ? TAG_LEN : 0);
	const uint16_t type = vn_get16(frame + l2_len - 2);
	const bool ipv6 = type == ETH_P_IPV6;
	const uint16_t l3_len = ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct iphdr);
	const uint8_t *ip = frame + l2_len, *udp = ip + l3_len,
		      *vxlan = udp + sizeof(struct udphdr);

	found->start = vxlan + HEADER_LEN - frame;
	if ((!ipv6 && type != ETH_P_IP) || found->start > len || !is_whole_udp(ip, ipv6) ||
	    !(vxlan[0] & HAS_VNI))
		return false;
	found->headers =
		(struct vn_headers){l2_len, l3_len, sizeof(struct udphdr), ipv6, IPPROTO_UDP};
	read_address(&found->source, udp - (ipv6 ? 32 : 8), ipv6);
	read_address(&found->destination, udp - (ipv6 ? 16 : 4), ipv6);
	found->port = vn_get16(udp + offsetof(struct udphdr, dest));
	found->vni = vn_get32(vxlan + 4) >> 8;
	found->end = udp - frame + vn_get16(udp + offsetof(struct udphdr, len));

	/* An IPv6 packet must not pass for an IPv4 one. */
	return found->end <= len && !(ipv6 && IN6_IS_ADDR_V4MAPPED(&found->destination));
}

bool
vn_vxlan_is_sound(const struct vn_vxlan_frame *found, const uint8_t *frame, bool unfinished)
{
	const struct vn_headers *headers = &found->headers;
	const uint8_t *udp = frame + headers->l2_len + headers->l3_len;

	return found->end >= found->start + ETH_HLEN && vn_ip_end(headers, frame) == found->end &&
	       vn_ip_checksum_is_good(headers, frame) &&
	       (unfinished || vn_get16(udp + VN_UDP_CHECKSUM_OFFSET) == 0 ||
		vn_l4_checksum_is_good(headers, frame));
}

/* Where the two ECN bits lie in an IP header's second byte. */
static unsigned int
ecn_shift(const struct vn_headers *headers)
{
	return headers->ipv6 ? 4 : 0;
}

void
vn_vxlan_pass_mark(const struct vn_vxlan_frame *found, uint8_t *frame)
{
	uint8_t *inner = frame + found->start;
	struct vn_headers headers;

	if (IPTOS_ECN(frame[found->headers.l2_len + 1] >> ecn_shift(&found->headers)) !=
		    IPTOS_ECN_CE ||
	    !vn_headers_parse(&headers, inner, found->end - found->start) ||
	    IPTOS_ECN(inner[headers.l2_len + 1] >> ecn_shift(&headers)) == IPTOS_ECN_NOT_ECT ||
	    !vn_ip_checksum_is_good(&headers, inner))
		return;
	inner[headers.l2_len + 1] |= IPTOS_ECN_CE << ecn_shift(&headers);
	vn_ip_checksum(&headers, inner);
}
