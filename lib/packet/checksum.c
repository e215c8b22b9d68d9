/* SPDX-License-Identifier: BSD-3-Clause */

/* A one's complement sum is the same in either byte order, so words are added as they lie. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <string.h>

#include "packet.h"

static uint16_t
add(uint64_t sum, const uint8_t *data, size_t len)
{
	uint32_t word;

	/* No carry can be lost in 64 bits, which lets the compiler use vectors. */
	for (; len >= sizeof(word); data += sizeof(word), len -= sizeof(word)) {
		memcpy(&word, data, sizeof(word));
		sum += word;
	}
	word = 0;
	memcpy(&word, data, len);
	for (sum += word; sum >> 16;)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

static void
store(uint8_t *field, uint16_t value)
{
	memcpy(field, &value, sizeof(value));
}

void
vn_ip_checksum(const struct vn_headers *headers, uint8_t *frame)
{
	uint8_t *ip = frame + headers->l2_len, *field = ip + offsetof(struct iphdr, check);

	if (headers->ipv6)
		return;
	store(field, 0);
	store(field, ~add(0, ip, headers->l3_len));
}

void
vn_l4_checksum_start(const struct vn_headers *headers, uint8_t *frame)
{
	uint8_t *ip = frame + headers->l2_len, *l4 = ip + headers->l3_len;
	uint64_t sum = htons(headers->protocol) + htons(frame + vn_ip_end(headers, frame) - l4);

	if (headers->ipv6)
		sum = add(sum, ip + offsetof(struct ip6_hdr, ip6_src), 2 * sizeof(struct in6_addr));
	else
		sum = add(sum, ip + offsetof(struct iphdr, saddr), 2 * sizeof(struct in_addr));
	store(l4 + vn_checksum_offset(headers), sum);
}

void
vn_l4_checksum(const struct vn_headers *headers, uint8_t *frame)
{
	uint8_t *l4 = frame + headers->l2_len + headers->l3_len;
	uint16_t checksum;

	vn_l4_checksum_start(headers, frame);
	checksum = ~add(0, l4, frame + vn_ip_end(headers, frame) - l4);
	/* In UDP, 0 would mean that there is none. */
	if (checksum == 0 && headers->protocol == IPPROTO_UDP)
		checksum = 0xffff;
	store(l4 + vn_checksum_offset(headers), checksum);
}
