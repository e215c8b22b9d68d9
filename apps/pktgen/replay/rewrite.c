/* SPDX-License-Identifier: BSD-3-Clause */
#include "rewrite.h"

#include <linux/if_ether.h>
#include <net/if_arp.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "packet/bytes.h"
#include "packet/layers.h"
#include "packet/packet.h"

#define PROTOCOL_OSPF 89
#define PROTOCOL_VRRP 112
#define ICMP_CHECKSUM_OFFSET 2
#define PRIORITY_BITS 0xf000

/* An IP packet, as far as it is in the frame. */
struct packet {
	struct vn_headers headers;
	uint8_t *frame, *source, *destination;
	uint8_t *checksum; /* the one above IP that covers the addresses, or NULL */
	bool routed;       /* which then covers a destination in a routing header */
	bool complete;     /* all that this checksum covers is here */
};

/* Where a protocol has a checksum that covers the addresses, or 0. */
static size_t
checksum_offset(uint8_t protocol, bool ipv6, const uint8_t *l4)
{
	switch (protocol) {
	case IPPROTO_TCP:
		return VN_TCP_CHECKSUM_OFFSET;
	case IPPROTO_UDP:
	case IPPROTO_UDPLITE:
	case IPPROTO_DCCP:
		return VN_UDP_CHECKSUM_OFFSET;
	case PROTOCOL_VRRP:
		return l4[0] >> 4 == 3 ? 6 : 0;
	case IPPROTO_ICMPV6:
	case IPPROTO_PIM:
		return ipv6 ? 2 : 0;
	case PROTOCOL_OSPF:
		return ipv6 ? 12 : 0;
	default:
		return 0;
	}
}

/* Only hop-by-hop and destination options may come before a routing header. */
static bool
has_segments_left(const uint8_t *ip, size_t l3_len)
{
	uint8_t next = ip[offsetof(struct ip6_hdr, ip6_nxt)];
	size_t at = sizeof(struct ip6_hdr);

	for (; at < l3_len && (next == IPPROTO_HOPOPTS || next == IPPROTO_DSTOPTS);
	     at += (ip[at + 1] + 1) * 8)
		next = ip[at];
	return at < l3_len && next == IPPROTO_ROUTING &&
	       ip[at + offsetof(struct ip6_rthdr, ip6r_segleft)] > 0;
}

static bool
find_packet(struct packet *packet, const struct vn_layers *layers, uint8_t *frame)
{
	const bool ipv6 = layers->type == ETH_P_IPV6;
	uint8_t *ip = frame + layers->l3, *l4 = frame + layers->l4;
	size_t offset = 0;

	if ((!ipv6 && layers->type != ETH_P_IP) || layers->l4 > UINT16_MAX)
		return false;
	*packet = (struct packet){
		.headers = {layers->l3, layers->l4 - layers->l3, 0, ipv6, layers->protocol},
		.frame = frame,
		.source = ip + (ipv6 ? offsetof(struct ip6_hdr, ip6_src)
				     : offsetof(struct iphdr, saddr)),
		.routed = ipv6 && has_segments_left(ip, layers->l4 - layers->l3),
	};
	packet->destination = packet->source + (ipv6 ? 16 : 4);
	packet->complete = !layers->is_fragment && !packet->routed &&
			   vn_ip_end(&packet->headers, frame) == layers->end;
	if (layers->fragment_offset == 0 && layers->l4 < layers->end)
		offset = checksum_offset(layers->protocol, ipv6, l4);
	/* In UDP, 0 means that there is none. */
	if (offset && layers->l4 + offset + 2 <= layers->end &&
	    (layers->protocol != IPPROTO_UDP || vn_get16(l4 + offset) != 0))
		packet->checksum = l4 + offset;
	return true;
}

static void
sum_afresh(const struct packet *packet)
{
	uint8_t *l4 = packet->frame + packet->headers.l2_len + packet->headers.l3_len;
	const uint8_t *end = packet->frame + vn_ip_end(&packet->headers, packet->frame);

	vn_pseudo_sum_store(&packet->headers, packet->frame, packet->checksum);
	vn_checksum_finish(l4, end - l4, packet->checksum - l4);
}

static bool
is_tcp_or_udp(const struct packet *packet)
{
	return packet->headers.protocol == IPPROTO_TCP || packet->headers.protocol == IPPROTO_UDP;
}

void
rewrite_checksums(uint8_t *frame, uint32_t len)
{
	struct vn_layers layers;
	struct packet packet;

	if (!vn_layers_find(&layers, frame, len) || !find_packet(&packet, &layers, frame))
		return;
	vn_ip_checksum(&packet.headers, frame);
	if (!packet.complete)
		return;
	/* Some of the other protocols cover only part of a packet. */
	if (packet.checksum && (is_tcp_or_udp(&packet) || layers.protocol == IPPROTO_ICMPV6)) {
		sum_afresh(&packet);
	} else if (layers.protocol == IPPROTO_ICMP && layers.l4 + 4 <= layers.end) {
		vn_put16(frame + layers.l4 + ICMP_CHECKSUM_OFFSET, 0);
		vn_checksum_finish(frame + layers.l4, layers.end - layers.l4, ICMP_CHECKSUM_OFFSET);
	}
}

/* Returns whether it differs from the recorded one. */
static __rte_always_inline bool
choose_address(uint8_t *chosen, const uint8_t *recorded, size_t size, const struct address *given,
	       uint32_t offset)
{
	uint8_t mac[ETH_ALEN];

	memcpy(chosen, given->size == size ? given->bytes : recorded, size);
	if (offset && !vn_group_mac(mac, chosen, size == 16) &&
	    memcmp(chosen, &in6addr_any, size) != 0)
		vn_put32(chosen + size - 4, vn_get32(chosen + size - 4) + offset);
	return memcmp(chosen, recorded, size) != 0;
}

static __rte_always_inline bool
replace_address(uint8_t *address, size_t size, const struct address *given, uint32_t offset,
		uint8_t *checksum)
{
	uint8_t chosen[16];

	if (!choose_address(chosen, address, size, given, offset))
		return false;
	if (checksum)
		vn_checksum_replace(checksum, address, chosen, size);
	memcpy(address, chosen, size);
	return true;
}

static __rte_always_inline void
rewrite_ip(struct rewrite *rewrite, const struct packet *packet, size_t size)
{
	/* A host that leaves checksums to its NIC records them unfinished. */
	const bool unfinished = packet->checksum && packet->complete && is_tcp_or_udp(packet) &&
				vn_l4_checksum_is_started(&packet->headers, packet->frame);
	const uint8_t given_size = rewrite->source_ip.size | rewrite->destination_ip.size;

	rewrite->other_version += given_size && given_size != size;
	replace_address(packet->source, size, &rewrite->source_ip, rewrite->ip_offset,
			packet->checksum);
	if (replace_address(packet->destination, size, &rewrite->destination_ip, rewrite->ip_offset,
			    packet->routed ? NULL : packet->checksum))
		vn_group_mac(packet->frame, packet->destination, size == 16);
	vn_ip_checksum(&packet->headers, packet->frame);
	if (unfinished)
		sum_afresh(packet);
	else if (packet->checksum && packet->headers.protocol == IPPROTO_UDP &&
		 vn_get16(packet->checksum) == 0)
		vn_put16(packet->checksum, 0xffff);
}

static void
rewrite_arp(const struct rewrite *rewrite, uint8_t *arp)
{
	if (memcmp(arp, (uint8_t[]){0, ARPHRD_ETHER, 0x08, 0x00, ETH_ALEN, 4}, 6) != 0)
		return;
	memcpy(arp + 8, rewrite->source_mac.bytes, rewrite->source_mac.size);
	replace_address(arp + 14, 4, &rewrite->source_ip, rewrite->ip_offset, NULL);
	if (vn_get16(arp + 6) == ARPOP_REPLY)
		memcpy(arp + 18, rewrite->destination_mac.bytes, rewrite->destination_mac.size);
	replace_address(arp + 24, 4, &rewrite->destination_ip, rewrite->ip_offset, NULL);
}

/* The new tags take the priority of the old outer one. */
static uint8_t *
replace_tags(const struct vlans *vlans, unsigned int old_count, uint8_t *frame, uint32_t *len)
{
	const uint16_t priority = old_count ? vn_get16(frame + ETH_HLEN) & PRIORITY_BITS : 0;
	const int growth = ((int)vlans->count - (int)old_count) * RTE_VLAN_HLEN;

	frame = memmove(frame - growth, frame, 2 * ETH_ALEN);
	put_tags(frame + 2 * ETH_ALEN, vlans, priority);
	*len += growth;
	return frame;
}

bool
rewrite_is_needed(const struct rewrite *rewrite)
{
	return rewrite->source_mac.size || rewrite->destination_mac.size ||
	       rewrite->source_ip.size || rewrite->destination_ip.size || rewrite->ip_offset ||
	       rewrite->vlans.given;
}

uint8_t *
rewrite_frame(struct rewrite *rewrite, uint8_t *frame, uint32_t *len)
{
	struct vn_layers layers;
	struct packet packet;
	const bool whole = vn_layers_find(&layers, frame, *len);

	if (whole && find_packet(&packet, &layers, frame)) {
		if (packet.headers.ipv6)
			rewrite_ip(rewrite, &packet, 16);
		else
			rewrite_ip(rewrite, &packet, 4);
	} else if (whole && layers.type == ETH_P_ARP && layers.l3 + VN_ARP_LEN <= *len) {
		rewrite_arp(rewrite, frame + layers.l3);
	}
	if (rewrite->destination_mac.size &&
	    !(rewrite->keeps_group_macs && (frame[0] & RTE_ETHER_GROUP_ADDR)))
		memcpy(frame, rewrite->destination_mac.bytes, ETH_ALEN);
	if (rewrite->source_mac.size)
		memcpy(frame + ETH_ALEN, rewrite->source_mac.bytes, ETH_ALEN);
	/* A frame that ends within its tags has no type to put new ones before. */
	if (rewrite->vlans.given && layers.l3 > 0)
		frame = replace_tags(&rewrite->vlans, layers.tags, frame, len);
	return frame;
}
