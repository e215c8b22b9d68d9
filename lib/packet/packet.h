/* SPDX-License-Identifier: BSD-3-Clause */

/* Headers, checksums, and TCP segmentation and coalescing, on flat frames at any alignment. */
#ifndef VN_PACKET_H
#define VN_PACKET_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define VN_ARP_LEN 28 /* for IPv4 over Ethernet */

#define VN_TCP_CHECKSUM_OFFSET 16
#define VN_UDP_CHECKSUM_OFFSET 6
#define VN_TCP_FLAGS_OFFSET 13
#define VN_TCP_CWR 0x80

/* Where a frame's headers lie. */
struct vn_headers {
	uint16_t l2_len, l3_len, l4_len;
	bool ipv6;
	uint8_t protocol; /* what follows IP and its extensions */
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

/* Whether IP has no options or extensions, some of which change the pseudo-header. */
static inline bool
vn_headers_are_plain(const struct vn_headers *headers)
{
	return headers->l3_len == (headers->ipv6 ? 40 : 20);
}

/* The length of the Ethernet header with up to two VLAN tags, or 0 if it is not within "len". */
size_t vn_l2_len(const uint8_t *frame, size_t len);

/* The same, but 0 unless IP follows. */
size_t vn_find_ip(const uint8_t *frame, size_t len);

/* The length of the TCP or UDP header, or 0 unless a whole one lies within "len". */
size_t vn_l4_len(const struct vn_headers *headers, const uint8_t *frame, size_t len);

/*
 * Find the headers in a frame's first "len" bytes. Returns false unless it is IP. l4_len is 0 for
 * a fragment, and for anything but a whole TCP or UDP header.
 */
bool vn_headers_parse(struct vn_headers *headers, const uint8_t *frame, size_t len);

/*
 * Check a claim in place of that. Given l2_len, l3_len and a protocol of TCP, UDP or 0 for IP
 * alone, this fills in the rest. The functions below need headers from one of these two.
 */
bool vn_headers_check(struct vn_headers *headers, const uint8_t *frame, size_t len);

/* Where the IP packet ends by its own header. A short frame may have padding after that. */
size_t vn_ip_end(const struct vn_headers *headers, const uint8_t *frame);

/* Make the IP header say that the packet ends at "end". */
void vn_ip_set_end(const struct vn_headers *headers, uint8_t *frame, size_t end);

/* Set the header checksum. IPv6 has none. */
void vn_ip_checksum(const struct vn_headers *headers, uint8_t *frame);
bool vn_ip_checksum_is_good(const struct vn_headers *headers, const uint8_t *frame);

/* Put the pseudo-header's sum in the TCP or UDP checksum field, for another to finish. */
void vn_l4_checksum_start(const struct vn_headers *headers, uint8_t *frame);
bool vn_l4_checksum_is_started(const struct vn_headers *headers, const uint8_t *frame);

/* As vn_ip_set_end(), for a frame whose checksum is started. It stays so. */
void vn_l4_resize(const struct vn_headers *headers, uint8_t *frame, size_t end);

/* Finish a started checksum, which lies "offset" into the "len" bytes that it covers. */
void vn_checksum_finish(uint8_t *l4, size_t len, size_t offset);

/* Mend a checksum that covers "len" bytes, an even number, which are about to be replaced. */
void vn_checksum_replace(uint8_t *checksum, const uint8_t *before, const uint8_t *after,
			 size_t len);

/* The sum of the pseudo-header, for any protocol that has one. */
void vn_pseudo_sum_store(const struct vn_headers *headers, const uint8_t *frame, uint8_t *checksum);

/* Set or check the whole TCP or UDP checksum. The frame must reach to vn_ip_end(). */
void vn_l4_checksum(const struct vn_headers *headers, uint8_t *frame);
bool vn_l4_checksum_is_good(const struct vn_headers *headers, const uint8_t *frame);

/*
 * "segment" has the headers of a large TCP frame whose checksum is started, and then "len" bytes of
 * its payload from index * segment_size on. Make that a valid frame, with its checksums.
 */
void vn_tcp_segment(const struct vn_headers *headers, uint8_t *segment, size_t len,
		    unsigned int index, size_t segment_size, bool last);

/* Fit an IP header, and the UDP or GRE header after it, to segment "index" of "len" bytes. */
void vn_fit_datagram(const struct vn_headers *headers, uint8_t *frame, size_t len,
		     unsigned int index);

/* If the IP address is a group's or the broadcast address, write its MAC and return true. */
bool vn_group_mac(uint8_t *mac, const uint8_t *address, bool ipv6);

/* What a frame is, much as tcpdump says it. The second never gives its Ethernet addresses. */
void vn_describe_frame(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len);
void vn_describe_payload(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len);

/* The same after its Ethernet header, as with tcpdump -e. */
void vn_describe_link(FILE *line, const uint8_t *frame, uint32_t visible, uint32_t len);

struct vn_segment {
	const uint8_t *frame;
	size_t len;
	bool verified; /* its TCP checksum needs no check */
};

/* Consecutive segments of a TCP flow. The large frame is new headers and then their payloads. */
struct vn_tcp_run {
	struct vn_headers headers;
	struct vn_segment first;
	uint32_t segments, segment_size, payload;
	uint8_t last_flags;
};

/* Both return false if the frame does not belong. A run ends at the first that does not. */
bool vn_tcp_run_start(struct vn_tcp_run *run, struct vn_segment first);
bool vn_tcp_run_add(struct vn_tcp_run *run, struct vn_segment next);

/* Write the large frame's headers, with the TCP checksum started. */
void vn_tcp_run_finish(const struct vn_tcp_run *run, uint8_t *large);

#endif
