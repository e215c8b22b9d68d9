/* SPDX-License-Identifier: BSD-3-Clause */
#include "allow.h"

#include <linux/if_ether.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <rte_ether.h>

#include "packet/bytes.h"
#include "packet/layers.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyz"

bool
allow_parse(struct vn_value *value)
{
	struct allow *allow = value->field;
	const char *text = value->text;

	if (text[0] == '\0' || strlen(text) > MAX_ALLOW_TEXT)
		return vn_reject(value, "use an expression of up to %d bytes, such as 'arp or udp'",
				 MAX_ALLOW_TEXT);
	value->field = &allow->filter;
	if (!vn_parse_filter(value))
		return strchr(text, ',')
			       ? vn_reject(
					 value,
					 "it takes the rest of the text: put it after the other keys")
			       : false;
	for (allow->tags = 0; *(text += strcspn(text, WORD_CHARACTERS)) != '\0';
	     text += strspn(text, WORD_CHARACTERS))
		allow->tags += strspn(text, WORD_CHARACTERS) == 4 && memcmp(text, "vlan", 4) == 0;
	return true;
}

static enum allow_verdict
match(const struct allow *allow, const uint8_t *frame, uint32_t len)
{
	return vn_filter_match(allow->filter, frame, len, len) ? ALLOW_PASSES : ALLOW_NO_MATCH;
}

/* The first fragment must hold the whole header, and no later one rewrite it (RFC 1858, 7112). */
static bool
splits_header(const struct vn_layers *layers)
{
	const uint32_t header =
		layers->protocol == IPPROTO_TCP ? sizeof(struct tcphdr) : sizeof(struct udphdr);

	return layers->fragment_offset > 0 ? layers->fragment_offset < header
					   : layers->end - layers->l4 < header;
}

/* Match a copy without the tags that are out of view, and then one without the extensions too. */
static __rte_noinline enum allow_verdict
match_bare(const struct allow *allow, const struct vn_layers *layers, const uint8_t *frame,
	   uint32_t len, uint32_t l3)
{
	const uint32_t extensions = layers->l4 - layers->l3 - sizeof(struct ip6_hdr);
	uint8_t bare[UINT16_MAX], *ip = bare + l3;

	memcpy(bare, frame, l3 - RTE_ETHER_TYPE_LEN);
	memcpy(ip - RTE_ETHER_TYPE_LEN, frame + layers->l3 - RTE_ETHER_TYPE_LEN,
	       len - layers->l3 + RTE_ETHER_TYPE_LEN);
	if (match(allow, bare, l3 + len - layers->l3) != ALLOW_PASSES)
		return ALLOW_NO_MATCH;
	if (layers->type != ETH_P_IPV6 || extensions == 0 || layers->fragment_offset > 0)
		return ALLOW_PASSES;
	ip[offsetof(struct ip6_hdr, ip6_nxt)] = layers->protocol;
	vn_put16(ip + offsetof(struct ip6_hdr, ip6_plen), layers->end - layers->l4);
	memcpy(ip + sizeof(struct ip6_hdr), frame + layers->l4, len - layers->l4);
	return match(allow, bare, l3 + len - layers->l3 - extensions);
}

enum allow_verdict
allow_check(const struct allow *allow, const uint8_t *frame, uint32_t len)
{
	struct vn_layers layers;
	uint32_t l3;

	if (!vn_layers_find(&layers, frame, len) || (layers.is_fragment && splits_header(&layers)))
		return ALLOW_HIDDEN;
	l3 = ETH_HLEN + RTE_MIN(layers.tags, allow->tags) * RTE_VLAN_HLEN;
	if (l3 == layers.l3 &&
	    (layers.type != ETH_P_IPV6 || layers.l4 == l3 + sizeof(struct ip6_hdr)))
		return match(allow, frame, len);
	return match_bare(allow, &layers, frame, len, l3);
}
