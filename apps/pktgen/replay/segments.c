/* SPDX-License-Identifier: BSD-3-Clause */
#include "segments.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <sys/param.h>

#include "packet/bytes.h"

#define JUMBO_HEADER 8
#define LONGEST_TUNNEL_HEADER 320 /* Geneve with all its options, and Ethernet */

/* A length of 0 stands for one that was too large, or that was left to the NIC. */
static bool
has_no_length(const struct vn_headers *headers, const uint8_t *frame)
{
	return vn_ip_end(headers, frame) ==
	       headers->l2_len + (headers->ipv6 ? sizeof(struct ip6_hdr) : 0);
}

/* Linux's BIG TCP puts the length in a hop-by-hop header, which its segments do not have. */
static uint8_t *
remove_jumbo_header(struct segments *segments, uint8_t *frame)
{
	struct vn_headers *outer = &segments->outer;
	const size_t before = outer->l2_len + sizeof(struct ip6_hdr);
	uint8_t *next = frame + outer->l2_len + offsetof(struct ip6_hdr, ip6_nxt);

	if (!outer->ipv6 || outer->l3_len != sizeof(struct ip6_hdr) + JUMBO_HEADER ||
	    *next != IPPROTO_HOPOPTS || frame[before + 2] != IP6OPT_JUMBO)
		return frame;
	*next = outer->protocol;
	outer->l3_len -= JUMBO_HEADER;
	segments->len -= JUMBO_HEADER;
	return memmove(frame + JUMBO_HEADER, frame, before);
}

/* Whatever the tunnel, its inner IP header says TCP, and ends where the frame does. */
static bool
find_inner(struct segments *segments)
{
	const size_t start = vn_headers_len(&segments->outer);
	const size_t end = MIN(start + LONGEST_TUNNEL_HEADER, MIN(segments->len, UINT16_MAX));
	const uint8_t *frame = segments->frame;
	struct vn_headers *inner = &segments->inner;

	for (size_t at = start; at < end; at += 2) {
		*inner = (struct vn_headers){.l2_len = at,
					     .l3_len = frame[at] >> 4 == 6 ? sizeof(struct ip6_hdr)
									   : (frame[at] & 0xf) * 4U,
					     .protocol = IPPROTO_TCP};
		if (vn_headers_check(inner, frame, segments->len) &&
		    (vn_ip_end(inner, frame) == segments->len ||
		     (has_no_length(inner, frame) && segments->len > UINT16_MAX)))
			return true;
	}
	return false;
}

static bool
find_tcp(struct segments *segments)
{
	const struct vn_headers *outer = &segments->outer;

	switch (outer->protocol) {
	case IPPROTO_TCP:
		segments->inner = *outer;
		/* With extensions, the header may not have the address that the checksum covers. */
		return outer->l4_len > 0 && (!outer->ipv6 || vn_headers_are_plain(outer));
	case IPPROTO_UDP:
		return outer->l4_len > 0 && find_inner(segments);
	case IPPROTO_GRE:
	case IPPROTO_IPIP:
	case IPPROTO_IPV6:
		return find_inner(segments);
	default:
		return false;
	}
}

bool
segments_start(struct segments *segments, uint8_t *frame, uint32_t len, uint32_t longest)
{
	size_t headers_len;

	*segments = (struct segments){.len = len};
	if (!vn_headers_parse(&segments->outer, frame, len))
		return false;
	if (!has_no_length(&segments->outer, frame))
		segments->len = MIN(len, vn_ip_end(&segments->outer, frame));
	if (segments->len < vn_headers_len(&segments->outer))
		return false;
	segments->frame = remove_jumbo_header(segments, frame);
	if (!find_tcp(segments))
		return false;
	headers_len = vn_headers_len(&segments->inner);
	if (headers_len >= longest || headers_len >= segments->len)
		return false;
	segments->size = longest - headers_len;
	segments->count = howmany(segments->len - headers_len, segments->size);
	return true;
}

uint32_t
segments_make(struct segments *segments, uint8_t *segment)
{
	const struct vn_headers *inner = &segments->inner;
	const uint32_t index = segments->next++, headers_len = vn_headers_len(inner);
	const uint32_t from = headers_len + index * segments->size;
	const uint32_t payload = MIN(segments->size, segments->len - from);

	memcpy(mempcpy(segment, segments->frame, headers_len), segments->frame + from, payload);
	vn_ip_set_end(inner, segment, headers_len + payload);
	vn_l4_checksum_start(inner, segment);
	vn_tcp_segment(inner, segment, payload, index, segments->size,
		       segments->next == segments->count);
	if (inner->l2_len != segments->outer.l2_len)
		vn_fit_datagram(&segments->outer, segment, headers_len + payload, index);
	return headers_len + payload;
}
