/* SPDX-License-Identifier: BSD-3-Clause */

/* VXLAN's headers (RFC 7348), on flat frames. */
#ifndef VN_VXLAN_H
#define VN_VXLAN_H

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "bytes.h"
#include "packet.h"

#define VN_VXLAN_PORT 4789
#define VN_VXLAN_VNIS (1 << 24)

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

/* Returns false unless it is a whole UDP datagram with a VNI, behind one 802.1Q tag at most. */
bool vn_vxlan_find(struct vn_vxlan_frame *found, const uint8_t *frame, uint32_t len);

/* Whether its lengths and checksums are right. An "unfinished" one has no UDP checksum yet. */
bool vn_vxlan_is_sound(const struct vn_vxlan_frame *found, const uint8_t *frame, bool unfinished);

/* Pass a congestion mark on to the inner packet (RFC 6040). */
void vn_vxlan_pass_mark(const struct vn_vxlan_frame *found, uint8_t *frame);

#endif
