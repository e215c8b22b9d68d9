/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "bytes.h"
#include "packet.h"

#define TCP_DATA_OFFSET 12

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

size_t
vn_l4_len(const struct vn_headers *headers, const uint8_t *frame, size_t len)
{
	const size_t start = (size_t)headers->l2_len + headers->l3_len;
	size_t size = headers->protocol == IPPROTO_UDP ? sizeof(struct udphdr) : 0;

	if (headers->protocol == IPPROTO_TCP && start + sizeof(struct tcphdr) <= len) {
		size = (frame[start + TCP_DATA_OFFSET] >> 4) * 4;
		if (size < sizeof(struct tcphdr))
			return 0;
	}
	return start + size <= len ? size : 0;
}

bool
vn_headers_check(struct vn_headers *headers, const uint8_t *frame, size_t len)
{
	if (headers->l3_len < sizeof(struct iphdr) ||
	    (size_t)headers->l2_len + headers->l3_len > len ||
	    !check_ip(headers, frame + headers->l2_len))
		return false;
	headers->l4_len = vn_l4_len(headers, frame, len);
	return headers->l4_len > 0 || headers->protocol == 0;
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

/* RFC 1112, section 6.4, and RFC 2464, section 7. */
bool
vn_group_mac(uint8_t *mac, const uint8_t *address, bool ipv6)
{
	if (ipv6 && address[0] == 0xff) {
		vn_put16(mac, 0x3333);
		memcpy(mac + 2, address + 12, 4);
	} else if (!ipv6 && IN_MULTICAST(vn_get32(address))) {
		vn_put16(mac, 0x0100);
		vn_put32(mac + 2, 0x5e000000 | (vn_get32(address) & 0x7fffff));
	} else if (!ipv6 && vn_get32(address) == INADDR_BROADCAST) {
		memset(mac, 0xff, 6);
	} else {
		return false;
	}
	return true;
}
