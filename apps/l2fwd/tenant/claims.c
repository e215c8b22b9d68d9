/* SPDX-License-Identifier: BSD-3-Clause */
#include "claims.h"

#include <linux/if_ether.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "packet/bytes.h"
#include "packet/layers.h"
#include "packet/packet.h"

#define ARP_REQUEST 1
#define ND_TARGET 8   /* where it lies in a solicitation or an advertisement */
#define ND_OPTIONS 24 /* likewise */
#define MLD2_REPORT 143

static const struct claim permitted = {CLAIM_PERMITTED, 0, NULL},
			  malformed = {CLAIM_MALFORMED, 0, NULL};

static const struct vn_prefix *
find_prefix(const struct port_keys *keys, int family, const uint8_t *address)
{
	for (const struct vn_prefix *prefix = keys->ips.prefix;
	     prefix < keys->ips.prefix + keys->ips.count; prefix++)
		if (vn_prefix_has(prefix, family, address))
			return prefix;
	return NULL;
}

static struct claim
permit_if(bool condition, int family, const uint8_t *address)
{
	return condition ? permitted : (struct claim){CLAIM_ADDRESS, family, address};
}

static bool
is_zero(const uint8_t *address, size_t size)
{
	return memcmp(address, &in6addr_any, size) == 0;
}

static struct claim
check_mac(const struct port_keys *keys, const uint8_t *mac)
{
	for (unsigned int i = 0; i < keys->macs.count; i++)
		if (memcmp(keys->macs.entry[i].mac, mac, ETH_ALEN) == 0)
			return permitted;
	return keys->check_source ? (struct claim){CLAIM_MAC, 0, mac} : permitted;
}

static bool
is_udp(const struct vn_layers *layers, const uint8_t *frame, uint16_t from, uint16_t to)
{
	return layers->protocol == IPPROTO_UDP && !layers->is_fragment &&
	       layers->l4 + 4 <= layers->end && vn_get16(frame + layers->l4) == from &&
	       vn_get16(frame + layers->l4 + 2) == to;
}

static struct claim
check_ipv4(const struct port_keys *keys, const struct vn_layers *layers, const uint8_t *frame)
{
	const uint8_t *source = frame + layers->l3 + offsetof(struct iphdr, saddr);

	return permit_if(find_prefix(keys, AF_INET, source) ||
				 (is_zero(source, 4) && is_udp(layers, frame, 68, 67)),
			 AF_INET, source);
}

/* A probe for a duplicate has no sender's address (RFC 5227). */
static struct claim
check_arp(const struct port_keys *keys, const uint8_t *arp, uint32_t len)
{
	const uint8_t *sender = arp + 14;

	if (len < VN_ARP_LEN || memcmp(arp + 2, "\x08\0\6\4", 4) != 0)
		return malformed;
	if (find_prefix(keys, AF_INET, sender) ||
	    (is_zero(sender, 4) && vn_get16(arp + 6) == ARP_REQUEST))
		return check_mac(keys, arp + 8);
	return (struct claim){CLAIM_ADDRESS, AF_INET, sender};
}

static bool
is_link_local(const uint8_t *address)
{
	return memcmp(address, "\xfe\x80\0\0\0\0\0\0", 8) == 0;
}

/* The link-local address that comes from the frame's own MAC can be no neighbour's. */
static bool
is_own(const struct port_keys *keys, const uint8_t *frame, const uint8_t *address)
{
	const uint8_t *mac = frame + ETH_ALEN;
	const uint8_t identifier[] = {mac[0] ^ 2, mac[1], mac[2], 0xff,
				      0xfe,       mac[3], mac[4], mac[5]};

	return find_prefix(keys, AF_INET6, address) ||
	       (is_link_local(address) && memcmp(address + 8, identifier, 8) == 0);
}

static struct claim
check_options(const struct port_keys *keys, const uint8_t *option, const uint8_t *end)
{
	struct claim claim = permitted;

	for (; !claim.verdict && end - option >= 8 && option[1] > 0;
	     option += (size_t)option[1] * 8)
		if (option[0] == ND_OPT_SOURCE_LINKADDR || option[0] == ND_OPT_TARGET_LINKADDR)
			claim = check_mac(keys, option + 2);
	return claim;
}

/* Its source is the port's own, or unspecified. */
static struct claim
check_discovery(const struct port_keys *keys, const struct vn_layers *layers, const uint8_t *frame,
		const uint8_t *source)
{
	const uint8_t *icmp = frame + layers->l4, *target = icmp + ND_TARGET;
	const uint32_t options =
		layers->l4 + (icmp[0] == ND_ROUTER_SOLICIT ? ND_TARGET : ND_OPTIONS);

	/* Receivers must ignore these (RFC 6980), so only an attacker sends them. */
	if (layers->is_fragment)
		return malformed;
	if (icmp[0] == ND_ROUTER_ADVERT || icmp[0] == ND_REDIRECT)
		return find_prefix(keys, AF_INET6, source)
			       ? permitted
			       : (struct claim){CLAIM_ROUTER, AF_INET6, source};
	if (options > layers->end)
		return malformed;

	/* A check for a duplicate claims its target too. A link-local one comes before any DHCP. */
	const bool checks =
		icmp[0] == ND_NEIGHBOR_SOLICIT && is_zero(source, 16) && !is_link_local(target);

	if ((checks || icmp[0] == ND_NEIGHBOR_ADVERT) && !is_own(keys, frame, target))
		return (struct claim){CLAIM_ADDRESS, AF_INET6, target};
	return check_options(keys, frame + options, frame + layers->end);
}

static bool
needs_no_address(uint8_t icmp_type)
{
	return icmp_type == ND_NEIGHBOR_SOLICIT || icmp_type == ND_ROUTER_SOLICIT ||
	       icmp_type == MLD_LISTENER_REPORT || icmp_type == MLD2_REPORT;
}

static struct claim
check_ipv6(const struct port_keys *keys, const struct vn_layers *layers, const uint8_t *frame)
{
	const uint8_t *source = frame + layers->l3 + offsetof(struct ip6_hdr, ip6_src);
	const bool own = is_own(keys, frame, source);
	uint8_t type;

	if (layers->protocol != IPPROTO_ICMPV6 || layers->fragment_offset > 0)
		return permit_if(own || (is_link_local(source) && is_udp(layers, frame, 546, 547)),
				 AF_INET6, source);
	if (layers->l4 == layers->end)
		return malformed;
	type = frame[layers->l4];
	if (!own && !(is_zero(source, 16) && needs_no_address(type)))
		return (struct claim){CLAIM_ADDRESS, AF_INET6, source};
	return type >= ND_ROUTER_SOLICIT && type <= ND_REDIRECT
		       ? check_discovery(keys, layers, frame, source)
		       : permitted;
}

struct claim
claims_check(const struct port_keys *keys, const uint8_t *frame, uint32_t len)
{
	struct vn_layers layers;

	if (!vn_layers_find(&layers, frame, len))
		return malformed;
	if (layers.type == ETH_P_IP)
		return check_ipv4(keys, &layers, frame);
	if (layers.type == ETH_P_IPV6)
		return check_ipv6(keys, &layers, frame);
	return layers.type == ETH_P_ARP ? check_arp(keys, frame + layers.l3, len - layers.l3)
					: permitted;
}

void
claims_generalise(const struct port_keys *keys, const uint8_t *frame, uint32_t len,
		  struct pattern *pattern)
{
	const uint32_t l3 =
		ETH_HLEN + RTE_VLAN_HLEN * (vn_get16(frame + ETH_HLEN - 2) == ETH_P_8021Q);
	const uint16_t type = vn_get16(frame + l3 - 2);
	const bool ipv6 = type == ETH_P_IPV6;
	const uint32_t source =
		l3 + (ipv6 ? offsetof(struct ip6_hdr, ip6_src) : offsetof(struct iphdr, saddr));
	const uint32_t next = l3 + offsetof(struct ip6_hdr, ip6_nxt),
		       end = source + (ipv6 ? 16 : 4);
	const struct vn_prefix *prefix;

	if (len < end ||
	    (ipv6 ? frame[next] != IPPROTO_TCP && frame[next] != IPPROTO_UDP : type != ETH_P_IP))
		return;
	prefix = find_prefix(keys, ipv6 ? AF_INET6 : AF_INET, frame + source);
	if (!prefix)
		return;
	*pattern = (struct pattern){
		.least_len = l3 + (ipv6 ? sizeof(struct ip6_hdr) : (frame[l3] & 0xfU) * 4)};
	memcpy(pattern->bits, frame, end);
	memset(pattern->mask + ETH_HLEN - 2, 0xff, 2);
	memset(pattern->mask + l3 - 2, 0xff, 2);
	pattern->mask[l3] = ipv6 ? 0xf0 : 0xff; /* the version, and IPv4's header length */
	pattern->mask[next] = ipv6 ? 0xff : 0;
	for (unsigned int bit = 0; bit < prefix->len; bit += 8)
		pattern->mask[source + bit / 8] = 0xff00 >> RTE_MIN(prefix->len - bit, 8U);
}
