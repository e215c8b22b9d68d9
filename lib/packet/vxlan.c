/* SPDX-License-Identifier: BSD-3-Clause */

#include "vxlan.h"

#define HOP_LIMIT 64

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
	udp = template->bytes + template->len - VN_VXLAN_HEADER_LEN - sizeof(struct udphdr);
	vn_put16(udp + offsetof(struct udphdr, dest), path->port);
	udp[sizeof(struct udphdr)] = VN_VXLAN_HAS_VNI;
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

void
vn_vxlan_mark_inner(uint8_t *inner, uint32_t len)
{
	struct vn_headers headers;

	if (!vn_headers_parse(&headers, inner, len) ||
	    IPTOS_ECN(inner[headers.l2_len + 1] >> vn_ecn_shift(&headers)) == IPTOS_ECN_NOT_ECT ||
	    !vn_ip_checksum_is_good(&headers, inner))
		return;
	inner[headers.l2_len + 1] |= IPTOS_ECN_CE << vn_ecn_shift(&headers);
	vn_ip_checksum(&headers, inner);
}
