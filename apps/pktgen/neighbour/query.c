/* SPDX-License-Identifier: BSD-3-Clause */
#include "query.h"

#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>

#include "packet/bytes.h"
#include "packet/packet.h"

#define MAC RTE_ETHER_ADDR_LEN
#define ND_LEN 24
#define ND_OPTION_LEN 8
#define ND_HOP_LIMIT 255
#define ND_SOLICITED_OVERRIDE 0x60

static const uint8_t arp_kinds[] = {0, ARPHRD_ETHER, 0x08, 0x00, MAC, 4};

static bool
read_arp(struct query *query, const uint8_t *arp, size_t len)
{
	if (len < VN_ARP_LEN || memcmp(arp, arp_kinds, sizeof(arp_kinds)) != 0)
		return false;
	query->is_reply = vn_get16(arp + 6) == ARPOP_REPLY;
	query->size = 4;
	memcpy(query->sender_mac, arp + 8, MAC);
	memcpy(query->sender, arp + 14, 4);
	memcpy(query->target, arp + 24, 4);
	return query->is_reply || vn_get16(arp + 6) == ARPOP_REQUEST;
}

static bool
read_nd(struct query *query, const uint8_t *ip, size_t len)
{
	const uint8_t *nd = ip + sizeof(struct ip6_hdr), *option = nd + ND_LEN;
	const uint8_t *source = ip + offsetof(struct ip6_hdr, ip6_src);

	if (len < sizeof(struct ip6_hdr) + ND_LEN ||
	    ip[offsetof(struct ip6_hdr, ip6_nxt)] != IPPROTO_ICMPV6 ||
	    ip[offsetof(struct ip6_hdr, ip6_hlim)] != ND_HOP_LIMIT ||
	    (nd[0] != ND_NEIGHBOR_SOLICIT && nd[0] != ND_NEIGHBOR_ADVERT))
		return false;
	query->is_reply = nd[0] == ND_NEIGHBOR_ADVERT;
	query->size = 16;
	/* An advertisement speaks for its target, as an ARP reply does for its sender. */
	memcpy(query->sender, query->is_reply ? nd + 8 : source, 16);
	memcpy(query->target, nd + 8, 16);
	if (option + ND_OPTION_LEN <= ip + len &&
	    option[0] == (query->is_reply ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR))
		memcpy(query->sender_mac, option + 2, MAC);
	return memcmp(source, &in6addr_any, 16) != 0;
}

bool
query_read(struct query *query, const uint8_t *frame, size_t len)
{
	const size_t l2_len = vn_l2_len(frame, len);
	const uint16_t type = l2_len ? vn_get16(frame + l2_len - 2) : 0;

	memcpy(query->sender_mac, frame + MAC, MAC);
	if (!(type == RTE_ETHER_TYPE_ARP && read_arp(query, frame + l2_len, len - l2_len)) &&
	    !(type == RTE_ETHER_TYPE_IPV6 && read_nd(query, frame + l2_len, len - l2_len)))
		return false;
	query->tags_len = l2_len - RTE_ETHER_HDR_LEN;
	memcpy(query->tags, frame + 2 * MAC, query->tags_len);
	return true;
}

static uint8_t *
write_arp(const struct query *query, uint8_t *at)
{
	vn_put16(at, RTE_ETHER_TYPE_ARP);
	at = mempcpy(at + 2, arp_kinds, sizeof(arp_kinds));
	vn_put16(at, query->is_reply ? ARPOP_REPLY : ARPOP_REQUEST);
	at = mempcpy(mempcpy(at + 2, query->sender_mac, MAC), query->sender, 4);
	return mempcpy(mempcpy(at, query->target_mac, MAC), query->target, 4);
}

static uint8_t *
write_nd(const struct query *query, uint8_t *at)
{
	const size_t len = ND_LEN + ND_OPTION_LEN;
	uint8_t *ip = at + 2, *destination = ip + offsetof(struct ip6_hdr, ip6_dst),
		*nd = destination + 16;

	vn_put16(at, RTE_ETHER_TYPE_IPV6);
	memcpy(mempcpy(ip, (uint8_t[]){0x60, [5] = len, IPPROTO_ICMPV6, ND_HOP_LIMIT}, 8),
	       query->sender, 16);
	memcpy(destination, query->target, 16);
	if (!query->is_reply) /* the target's solicited-node group */
		memcpy(destination, (uint8_t[]){0xff, 0x02, [11] = 0x01, 0xff}, 13);
	nd[0] = query->is_reply ? ND_NEIGHBOR_ADVERT : ND_NEIGHBOR_SOLICIT;
	nd[4] = query->is_reply ? ND_SOLICITED_OVERRIDE : 0;
	at = mempcpy(nd + 8, query->is_reply ? query->sender : query->target, 16);
	at[0] = query->is_reply ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR;
	at[1] = 1;
	memcpy(at + 2, query->sender_mac, MAC);
	/* The addresses lie just before the message, and this is the rest of the pseudo-header. */
	vn_put16(nd + 2, len + IPPROTO_ICMPV6);
	vn_checksum_finish(nd - 32, 32 + len, 32 + 2);
	return nd + len;
}

size_t
query_write(const struct query *query, uint8_t *frame)
{
	const uint8_t *target = query->target;
	uint8_t *at;

	memset(frame, 0, QUERY_MAX_LEN);
	if (query->is_reply)
		memcpy(frame, query->target_mac, MAC);
	else if (query->size == 4)
		memset(frame, 0xff, MAC);
	else
		memcpy(frame, (uint8_t[]){0x33, 0x33, 0xff, target[13], target[14], target[15]},
		       MAC);
	at = mempcpy(mempcpy(frame + MAC, query->sender_mac, MAC), query->tags, query->tags_len);
	at = query->size == 4 ? write_arp(query, at) : write_nd(query, at);
	return RTE_MAX(at - frame, RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN);
}
