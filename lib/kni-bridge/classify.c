/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames are the kernel's, and of what class. */
#include <linux/if_ether.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "filter/mbuf.h"
#include "packet/bytes.h"
#include "punt_state.h"

#define PROTOCOL_OSPF 89
#define PROTOCOL_VRRP 112
#define DHCP_CLIENT_MAC 28 /* where it lies in a message */
#define LLC_STP 0x4242
#define IN_USE (1ULL << 63)

static uint64_t
mac_word(const void *mac)
{
	uint64_t word = 0;

	memcpy(&word, mac, RTE_ETHER_ADDR_LEN);
	return word | IN_USE;
}

/* A false match would only show the kernel a frame that is not its own. */
static uint64_t
ip_word(const struct in6_addr *ip)
{
	uint64_t halves[2];

	memcpy(halves, ip, sizeof(halves));
	halves[0] *= 0x9e3779b97f4a7c15ULL;
	halves[1] = (halves[1] ^ halves[0] ^ halves[0] >> 32) * 0x9e3779b97f4a7c15ULL;
	return (halves[1] ^ halves[1] >> 32) | IN_USE;
}

static bool
contains(const struct vn_address_set *set, uint64_t word)
{
	for (uint32_t i = 0, used = set->used; i < used; i++)
		if (set->word[i] == word)
			return true;
	return false;
}

static void
replace(struct vn_address_set *set, const uint64_t *words, unsigned int count)
{
	for (uint32_t slot = 0; slot < set->used; slot++) {
		const uint64_t word = set->word[slot];
		unsigned int i = 0;

		while (i < count && words[i] != word)
			i++;
		if (i == count && word != 0)
			set->word[slot] = 0;
	}
	for (uint32_t i = 0, slot = 0; i < count; i++) {
		if (contains(set, words[i]))
			continue;
		while (set->word[slot] != 0)
			slot++;
		set->word[slot] = words[i];
		if (slot == set->used)
			set->used++;
	}
}

static void
follow_macs(struct vn_punt *punt, const struct vn_kni_state *state)
{
	uint64_t words[VN_KNI_MAX_MACS + 1] = {mac_word(&state->mac)};
	uint8_t sieve[sizeof(punt->sieve)];
	unsigned int count = 1;

	for (unsigned int i = 0; i < state->unicast.count; i++)
		if (!state->standby[i])
			words[count++] = mac_word(&state->unicast.mac[i]);
	replace(&punt->macs, words, count);
	/* An expression can match any frame. */
	memset(sieve, punt->rules->count > VN_PUNT_FIRST_EXPRESSION, sizeof(sieve));
	for (unsigned int i = 0; i < count; i++)
		sieve[(uint8_t)(words[i] >> 40)] = 1;
	for (size_t i = 0; i < sizeof(sieve); i++)
		if (punt->sieve[i] != sieve[i])
			__atomic_store_n(&punt->sieve[i], sieve[i], __ATOMIC_RELAXED);
}

void
vn_punt_follow(struct vn_punt *punt, const struct vn_kni_state *state)
{
	uint64_t words[VN_KNI_MAX_IPS];

	if (state) {
		follow_macs(punt, state);
		for (unsigned int i = 0; i < state->multicast.count; i++)
			words[i] = mac_word(&state->multicast.mac[i]);
		replace(&punt->groups, words, state->multicast.count);
		for (unsigned int i = 0; i < state->ip_count; i++)
			words[i] = ip_word(&state->ips[i]);
		replace(&punt->ips, words, state->ip_count);
		punt->any_group = state->all_multicast || state->multicast_unknown;
	}
	punt->active = state && state->up;
}

static bool
is_for_own_ip(const struct vn_punt *punt, const struct vn_headers *headers, const uint8_t *frame)
{
	const uint8_t *header = frame + headers->l2_len;
	struct in6_addr ip = {.s6_addr = {[10] = 0xff, 0xff}};

	if (headers->ipv6)
		memcpy(&ip, header + offsetof(struct ip6_hdr, ip6_dst), sizeof(ip));
	else
		memcpy(ip.s6_addr + 12, header + offsetof(struct iphdr, daddr), 4);
	return contains(&punt->ips, ip_word(&ip));
}

/* A DHCP server sends its answer to the address that it offers, which nobody has yet. */
static bool
is_own_lease(const struct vn_headers *headers, const uint8_t *frame, size_t len)
{
	const uint8_t *udp = frame + headers->l2_len + headers->l3_len;
	const uint8_t *client = udp + headers->l4_len + DHCP_CLIENT_MAC;

	return !headers->ipv6 && headers->protocol == IPPROTO_UDP && headers->l4_len &&
	       vn_get16(udp + 2) == 68 && client + ETH_ALEN <= frame + len &&
	       memcmp(client, frame, ETH_ALEN) == 0;
}

/* No router forwards these, and some send them to each listener's own MAC (RFC 6085). */
static bool
is_for_the_link(const struct vn_headers *headers, const uint8_t *frame)
{
	const uint8_t *header = frame + headers->l2_len;
	const uint32_t ip = vn_get32(header + offsetof(struct iphdr, daddr));

	if (headers->ipv6)
		return (vn_get16(header + offsetof(struct ip6_hdr, ip6_dst)) & 0xff0f) == 0xff02;
	return ip == INADDR_BROADCAST || ip >> 8 == INADDR_UNSPEC_GROUP >> 8;
}

static unsigned int
udp_class(const struct vn_headers *headers, uint16_t port)
{
	if (headers->ipv6 ? port == 546 || port == 547 : port == 67 || port == 68)
		return VN_PUNT_DHCP;
	/* Single hop, echo, multihop, and on the members of a bond. */
	if (port == 3784 || port == 3785 || port == 4784 || port == 6784)
		return VN_PUNT_BFD;
	return VN_PUNT_NO_CLASS;
}

static unsigned int
ip_class(const struct vn_headers *headers, const uint8_t *frame, size_t len)
{
	const uint8_t *l4 = frame + headers->l2_len + headers->l3_len;

	switch (headers->protocol) {
	case IPPROTO_ICMPV6:
		return l4 < frame + len && l4[0] >= ND_ROUTER_SOLICIT && l4[0] <= ND_REDIRECT
			       ? VN_PUNT_ND
			       : VN_PUNT_ICMP;
	case IPPROTO_ICMP:
		return VN_PUNT_ICMP;
	case PROTOCOL_OSPF:
		return VN_PUNT_OSPF;
	case PROTOCOL_VRRP:
		return VN_PUNT_VRRP;
	case IPPROTO_TCP:
		return headers->l4_len && (vn_get16(l4) == 179 || vn_get16(l4 + 2) == 179)
			       ? VN_PUNT_BGP
			       : VN_PUNT_NO_CLASS;
	case IPPROTO_UDP:
		return headers->l4_len ? udp_class(headers, vn_get16(l4 + 2)) : VN_PUNT_NO_CLASS;
	default:
		return VN_PUNT_NO_CLASS;
	}
}

static unsigned int
link_class(const uint8_t *frame, size_t len)
{
	const size_t end = vn_l2_len(frame, len);
	const uint16_t type = end ? vn_get16(frame + end - 2) : UINT16_MAX;

	if (type == ETH_P_ARP)
		return VN_PUNT_ARP;
	if (type == ETH_P_LLDP)
		return VN_PUNT_LLDP;
	if (type == ETH_P_SLOW)
		return VN_PUNT_LACP;
	if (type <= ETH_DATA_LEN && end + 2 <= len && vn_get16(frame + end) == LLC_STP)
		return VN_PUNT_STP;
	return VN_PUNT_NO_CLASS;
}

static unsigned int
built_in_class(const struct vn_punt *punt, const uint8_t *frame, size_t len)
{
	const uint64_t destination = mac_word(frame);
	const bool group = frame[0] & RTE_ETHER_GROUP_ADDR;
	struct vn_headers headers;
	unsigned int found;

	if (!group && !contains(&punt->macs, destination))
		return VN_PUNT_NO_CLASS;
	if (!vn_headers_parse(&headers, frame, len))
		found = link_class(frame, len);
	else if (!group && punt->by_ip && !is_for_own_ip(punt, &headers, frame) &&
		 !is_own_lease(&headers, frame, len) && !is_for_the_link(&headers, frame))
		return VN_PUNT_NO_CLASS;
	else
		found = ip_class(&headers, frame, len);

	if (found != VN_PUNT_NO_CLASS)
		return found;
	if (!group)
		return punt->by_ip && !vn_find_ip(frame, len) ? VN_PUNT_NO_CLASS : VN_PUNT_LOCAL;
	return punt->any_group || destination == mac_word("\xff\xff\xff\xff\xff\xff") ||
			       contains(&punt->groups, destination)
		       ? VN_PUNT_MULTICAST
		       : VN_PUNT_NO_CLASS;
}

unsigned int
vn_punt_classify(const struct vn_punt *punt, const struct rte_mbuf *mbuf)
{
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	const struct vn_punt_rule *rule = punt->rules->rule;

	if (mbuf->data_len < RTE_ETHER_HDR_LEN)
		return VN_PUNT_NO_CLASS;
	for (unsigned int i = VN_PUNT_FIRST_EXPRESSION; i < punt->rules->count; i++)
		if (rule[i].on && vn_filter_match_mbuf(rule[i].filter, mbuf))
			return i;
	return built_in_class(punt, frame, mbuf->data_len);
}
