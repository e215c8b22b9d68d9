/* SPDX-License-Identifier: BSD-3-Clause */

/* Headers, checksums and TCP segmentation, on frames in one piece at any alignment. */
#ifndef VN_PACKET_H
#define VN_PACKET_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VN_TCP_CHECKSUM_OFFSET 16
#define VN_UDP_CHECKSUM_OFFSET 6

/* Where a frame's headers lie. */
struct vn_headers {
	uint16_t l2_len, l3_len, l4_len;
	bool ipv6;
	uint8_t protocol; /* IPPROTO_TCP, IPPROTO_UDP, or 0 to look no further than IP */
};

static inline size_t
vn_headers_len(const struct vn_headers *headers)
{
	return (size_t)headers->l2_len + headers->l3_len + headers->l4_len;
}

static inline size_t
vn_checksum_offset(const struct vn_headers *headers)
{
	return headers->protocol == IPPROTO_TCP ? VN_TCP_CHECKSUM_OFFSET : VN_UDP_CHECKSUM_OFFSET;
}

/* The length of the Ethernet header and its VLAN tags if IP follows within "len" bytes, or 0. */
size_t vn_find_ip(const uint8_t *frame, size_t len);

/*
 * Check a claim about a frame against its first "len" bytes. Given l2_len, l3_len and protocol,
 * this fills in the rest. The functions below need headers that have passed.
 */
bool vn_headers_check(struct vn_headers *headers, const uint8_t *frame, size_t len);

/* Where the IP packet ends by its own header. A short frame may have padding after that. */
size_t vn_ip_end(const struct vn_headers *headers, const uint8_t *frame);

/* Make the IP header say that the packet ends at "end". */
void vn_ip_set_end(const struct vn_headers *headers, uint8_t *frame, size_t end);

/* Set the header checksum. IPv6 has none. */
void vn_ip_checksum(const struct vn_headers *headers, uint8_t *frame);

/* Put the pseudo-header's sum in the TCP or UDP checksum field, for another to finish. */
void vn_l4_checksum_start(const struct vn_headers *headers, uint8_t *frame);

/* Set the TCP or UDP checksum. The frame must reach to vn_ip_end(). */
void vn_l4_checksum(const struct vn_headers *headers, uint8_t *frame);

/*
 * "segment" has the headers of a large TCP frame, and then "len" bytes of its payload from
 * index * segment_size on. Make that a valid frame, with its checksums.
 */
void vn_tcp_segment(const struct vn_headers *headers, uint8_t *segment, size_t len,
		    unsigned int index, size_t segment_size, bool last);

#endif
