/* SPDX-License-Identifier: BSD-3-Clause */
#include "layers.h"

#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>

#include "bytes.h"

#define TAG_LEN 4
#define SNAP_LEN 8
#define EXTENSION_UNIT 8
#define PROTOCOL_HIP 139
#define PROTOCOL_SHIM6 140

/* The two forms that carry an Ethernet type: those of RFC 1042 and 802.1H. */
static bool
is_snap(const uint8_t *llc)
{
	return memcmp(llc, "\xaa\xaa\3\0\0", 5) == 0 && (llc[5] == 0 || llc[5] == 0xf8);
}

static bool
skip_tags(struct vn_layers *layers, const uint8_t *frame, uint32_t len)
{
	for (uint32_t at = ETH_HLEN; at <= len;) {
		const uint16_t type = vn_get16(frame + at - 2);

		if (type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1) {
			layers->tags += at == ETH_HLEN + layers->tags * TAG_LEN;
			at += TAG_LEN;
		} else if (type < ETH_P_802_3_MIN && at + SNAP_LEN <= len && is_snap(frame + at)) {
			at += SNAP_LEN;
		} else {
			layers->l3 = at;
			layers->type = type;
			return true;
		}
	}
	return false;
}

/* A length of 0 is that of a frame too large to have one. */
static uint32_t
end_of(uint32_t start, uint32_t stated, uint32_t len)
{
	return stated > 0 && start + stated < len ? start + stated : len;
}

static bool
read_ipv4(struct vn_layers *layers, const uint8_t *frame, uint32_t len)
{
	const uint8_t *ip = frame + layers->l3;
	uint16_t fragment;

	if (layers->l3 + sizeof(struct iphdr) > len || ip[0] >> 4 != 4 || (ip[0] & 0xf) < 5)
		return false;
	fragment = vn_get16(ip + offsetof(struct iphdr, frag_off));
	layers->l4 = layers->l3 + (ip[0] & 0xf) * 4;
	layers->end = end_of(layers->l3, vn_get16(ip + offsetof(struct iphdr, tot_len)), len);
	layers->protocol = ip[offsetof(struct iphdr, protocol)];
	layers->is_fragment = fragment & (IP_MF | IP_OFFMASK);
	layers->fragment_offset = (fragment & IP_OFFMASK) * 8;
	return layers->l4 <= layers->end;
}

static bool
is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
	       protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_AH ||
	       protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_MH || protocol == PROTOCOL_HIP ||
	       protocol == PROTOCOL_SHIM6;
}

static bool
read_ipv6(struct vn_layers *layers, const uint8_t *frame, uint32_t len)
{
	const uint8_t *ip = frame + layers->l3;

	layers->l4 = layers->l3 + sizeof(struct ip6_hdr);
	if (layers->l4 > len || ip[0] >> 4 != 6)
		return false;
	layers->end = end_of(layers->l4, vn_get16(ip + offsetof(struct ip6_hdr, ip6_plen)), len);
	layers->protocol = ip[offsetof(struct ip6_hdr, ip6_nxt)];
	while (is_extension(layers->protocol) && layers->fragment_offset == 0) {
		const uint8_t *extension = frame + layers->l4;

		if (layers->l4 + EXTENSION_UNIT > layers->end)
			return false;
		if (layers->protocol == IPPROTO_FRAGMENT) {
			/* A second one's offset would have the first fragment pass for a later. */
			if (layers->is_fragment)
				return false;
			layers->is_fragment = true;
			layers->fragment_offset = vn_get16(extension + 2) & ~7U;
			layers->l4 += EXTENSION_UNIT;
		} else {
			layers->l4 += layers->protocol == IPPROTO_AH
					      ? (extension[1] + 2) * 4
					      : (extension[1] + 1) * EXTENSION_UNIT;
		}
		layers->protocol = extension[0];
	}
	return layers->l4 <= layers->end;
}

bool
vn_layers_find(struct vn_layers *layers, const uint8_t *frame, uint32_t len)
{
	*layers = (struct vn_layers){0};
	if (!skip_tags(layers, frame, len))
		return false;
	if (layers->type == ETH_P_IP)
		return read_ipv4(layers, frame, len);
	return layers->type != ETH_P_IPV6 || read_ipv6(layers, frame, len);
}
