/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding the headers of a frame about which nothing is known. */
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "bytes.h"
#include "packet.h"

#define VLAN_TAG 4
#define MAX_TAGS 2
#define MAX_EXTENSIONS 8
#define EXTENSION_UNIT 8

size_t
vn_l2_len(const uint8_t *frame, size_t len)
{
	for (size_t end = ETH_HLEN; end <= len && end <= ETH_HLEN + MAX_TAGS * VLAN_TAG;
	     end += VLAN_TAG) {
		uint16_t type = vn_get16(frame + end - 2);

		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			return end;
	}
	return 0;
}

size_t
vn_find_ip(const uint8_t *frame, size_t len)
{
	const size_t end = vn_l2_len(frame, len);
	const uint16_t type = end ? vn_get16(frame + end - 2) : 0;

	return type == ETH_P_IP || type == ETH_P_IPV6 ? end : 0;
}

/* 0 if the protocol is not an extension. */
static size_t
extension_len(const struct vn_headers *headers, const uint8_t *extension)
{
	switch (headers->protocol) {
	case IPPROTO_AH:
		return (extension[1] + 2) * 4;
	case IPPROTO_FRAGMENT:
		return headers->ipv6 ? EXTENSION_UNIT : 0;
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_DSTOPTS:
		return headers->ipv6 ? (extension[1] + 1) * EXTENSION_UNIT : 0;
	default:
		return 0;
	}
}

/* Returns false at a fragment, since what follows may be payload. */
static bool
skip_extensions(struct vn_headers *headers, const uint8_t *ip, size_t len)
{
	for (int i = 0; i < MAX_EXTENSIONS && headers->l3_len + (size_t)EXTENSION_UNIT <= len;
	     i++) {
		const uint8_t *extension = ip + headers->l3_len, kind = headers->protocol;
		const size_t size = extension_len(headers, extension);

		if (size == 0 || headers->l3_len + size > len)
			break;
		headers->protocol = extension[0];
		headers->l3_len += size;
		if (kind == IPPROTO_FRAGMENT)
			return false;
	}
	return true;
}

bool
vn_headers_parse(struct vn_headers *headers, const uint8_t *frame, size_t len)
{
	const size_t l2_len = vn_find_ip(frame, len);
	const uint8_t *ip = frame + l2_len;
	bool whole = true;

	if (l2_len == 0 || l2_len + sizeof(struct iphdr) > len)
		return false;
	*headers = (struct vn_headers){.l2_len = l2_len, .ipv6 = vn_get16(ip - 2) == ETH_P_IPV6};
	if (headers->ipv6) {
		headers->l3_len = sizeof(struct ip6_hdr);
		headers->protocol = ip[offsetof(struct ip6_hdr, ip6_nxt)];
	} else {
		headers->l3_len = (ip[0] & 0xf) * 4;
		headers->protocol = ip[offsetof(struct iphdr, protocol)];
		whole = !(vn_get16(ip + offsetof(struct iphdr, frag_off)) & (IP_MF | IP_OFFMASK));
	}
	if (ip[0] >> 4 != (headers->ipv6 ? 6 : 4) || headers->l3_len < sizeof(struct iphdr) ||
	    l2_len + headers->l3_len > len)
		return false;
	if (whole && skip_extensions(headers, ip, len - l2_len))
		headers->l4_len = vn_l4_len(headers, frame, len);
	return true;
}
