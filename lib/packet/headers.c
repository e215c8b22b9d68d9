/* SPDX-License-Identifier: BSD-3-Clause */
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "bytes.h"
#include "packet.h"

#define VLAN_TAG 4
#define MAX_TAGS 2
#define TCP_DATA_OFFSET 12

size_t
vn_find_ip(const uint8_t *frame, size_t len)
{
	for (size_t end = ETH_HLEN; end <= len && end <= ETH_HLEN + MAX_TAGS * VLAN_TAG;
	     end += VLAN_TAG) {
		uint16_t type = vn_get16(frame + end - 2);

		if (type == ETH_P_IP || type == ETH_P_IPV6)
			return end;
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	return 0;
}

static bool
check_ip(struct vn_headers *headers, const uint8_t *ip)
{
	uint8_t next;

	headers->ipv6 = ip[0] >> 4 == 6;
	if (headers->ipv6) {
		if (headers->l3_len < sizeof(struct ip6_hdr))
			return false;
		/* Extension headers are taken on trust: only their length matters here. */
		if (headers->l3_len > sizeof(struct ip6_hdr))
			return headers->l3_len % 8 == 0;
		next = ip[offsetof(struct ip6_hdr, ip6_nxt)];
	} else {
		if (ip[0] >> 4 != 4 || (ip[0] & 0xf) * 4 != headers->l3_len)
			return false;
		next = ip[offsetof(struct iphdr, protocol)];
	}
	return headers->protocol == 0 || headers->protocol == next;
}

bool
vn_headers_check(struct vn_headers *headers, const uint8_t *frame, size_t len)
{
	const size_t l4_start = (size_t)headers->l2_len + headers->l3_len;

	headers->l4_len = 0;
	if (headers->l3_len < sizeof(struct iphdr) || l4_start > len ||
	    !check_ip(headers, frame + headers->l2_len))
		return false;
	if (headers->protocol == IPPROTO_UDP) {
		headers->l4_len = sizeof(struct udphdr);
	} else if (headers->protocol == IPPROTO_TCP) {
		if (l4_start + sizeof(struct tcphdr) > len)
			return false;
		headers->l4_len = (frame[l4_start + TCP_DATA_OFFSET] >> 4) * 4;
		if (headers->l4_len < sizeof(struct tcphdr))
			return false;
	}
	return vn_headers_len(headers) <= len;
}

static size_t
length_field(const struct vn_headers *headers)
{
	return headers->l2_len + (headers->ipv6 ? offsetof(struct ip6_hdr, ip6_plen)
						: offsetof(struct iphdr, tot_len));
}

/* IPv4 counts its own header, and IPv6 does not. */
static size_t
length_origin(const struct vn_headers *headers)
{
	return headers->l2_len + (headers->ipv6 ? sizeof(struct ip6_hdr) : 0);
}

size_t
vn_ip_end(const struct vn_headers *headers, const uint8_t *frame)
{
	return length_origin(headers) + vn_get16(frame + length_field(headers));
}

void
vn_ip_set_end(const struct vn_headers *headers, uint8_t *frame, size_t end)
{
	vn_put16(frame + length_field(headers), end - length_origin(headers));
}
