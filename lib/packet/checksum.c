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

static uint16_t
ipv4_sum(const uint8_t *ip)
{
	return add(0, ip, (ip[0] & 0xf) * 4);
}

void
vn_ip_checksum(const struct vn_headers *headers, uint8_t *frame)
{
	uint8_t *ip = frame + headers->l2_len, *field = ip + offsetof(struct iphdr, check);

	if (headers->ipv6)
		return;
	store(field, 0);
	store(field, ~ipv4_sum(ip));
}

bool
vn_ip_checksum_is_good(const struct vn_headers *headers, const uint8_t *frame)
{
	return headers->ipv6 || ipv4_sum(frame + headers->l2_len) == 0xffff;
}

static size_t
l4_start(const struct vn_headers *headers)
{
	return (size_t)headers->l2_len + headers->l3_len;
}

static size_t
l4_size(const struct vn_headers *headers, const uint8_t *frame)
{
	return vn_ip_end(headers, frame) - l4_start(headers);
}

static uint16_t
pseudo_sum(const struct vn_headers *headers, const uint8_t *frame)
{
	const uint8_t *ip = frame + headers->l2_len;
	const uint64_t sum = htons(headers->protocol) + htons(l4_size(headers, frame));

	if (headers->ipv6)
		return add(sum, ip + offsetof(struct ip6_hdr, ip6_src),
			   2 * sizeof(struct in6_addr));
	return add(sum, ip + offsetof(struct iphdr, saddr), 2 * sizeof(struct in_addr));
}

void
vn_pseudo_sum_store(const struct vn_headers *headers, const uint8_t *frame, uint8_t *checksum)
{
	store(checksum, pseudo_sum(headers, frame));
}

void
vn_l4_checksum_start(const struct vn_headers *headers, uint8_t *frame)
{
	vn_pseudo_sum_store(headers, frame,
			    frame + l4_start(headers) + vn_checksum_offset(headers));
}

bool
vn_l4_checksum_is_started(const struct vn_headers *headers, const uint8_t *frame)
{
	return memcmp(frame + l4_start(headers) + vn_checksum_offset(headers),
		      &(uint16_t){pseudo_sum(headers, frame)}, sizeof(uint16_t)) == 0;
}

void
vn_l4_resize(const struct vn_headers *headers, uint8_t *frame, size_t end)
{
	uint8_t *field = frame + l4_start(headers) + vn_checksum_offset(headers);
	const uint16_t less_old = ~htons(l4_size(headers, frame));

	vn_ip_set_end(headers, frame, end);
	store(field, add(less_old + htons(l4_size(headers, frame)), field, sizeof(uint16_t)));
}

void
vn_checksum_finish(uint8_t *l4, size_t len, size_t offset)
{
	const uint16_t checksum = ~add(0, l4, len);

	/* In UDP, 0 would mean that there is none. */
	store(l4 + offset, checksum == 0 && offset == VN_UDP_CHECKSUM_OFFSET ? 0xffff : checksum);
}

/* RFC 1624, equation 3. */
void
vn_checksum_replace(uint8_t *checksum, const uint8_t *before, const uint8_t *after, size_t len)
{
	const uint16_t sum = ~add(0, checksum, sizeof(uint16_t)), less_old = ~add(0, before, len);

	store(checksum, ~add(sum + less_old, after, len));
}

void
vn_l4_checksum(const struct vn_headers *headers, uint8_t *frame)
{
	vn_l4_checksum_start(headers, frame);
	vn_checksum_finish(frame + l4_start(headers), l4_size(headers, frame),
			   vn_checksum_offset(headers));
}

bool
vn_l4_checksum_is_good(const struct vn_headers *headers, const uint8_t *frame)
{
	return add(pseudo_sum(headers, frame), frame + l4_start(headers),
		   l4_size(headers, frame)) == 0xffff;
}
