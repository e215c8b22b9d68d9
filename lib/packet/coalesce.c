/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Segments merge only if vn_tcp_segment() would give them back byte for byte. So a change of ECN
 * mark, window or option starts a new run, and a frame that is forwarded after all is unchanged.
 */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <string.h>

#include "bytes.h"
#include "packet.h"

#define LAST_FLAGS (TH_PUSH | TH_FIN)

static const uint8_t *
tcp_of(const struct vn_headers *headers, const uint8_t *frame)
{
	return frame + headers->l2_len + headers->l3_len;
}

/* 0 if it has none, or is cut short. */
static size_t
payload_of(const struct vn_headers *headers, struct vn_segment segment)
{
	const size_t end = vn_ip_end(headers, segment.frame);

	return end > vn_headers_len(headers) && end <= segment.len ? end - vn_headers_len(headers)
								   : 0;
}

static bool
same(const uint8_t *a, const uint8_t *b, size_t from, size_t to)
{
	return memcmp(a + from, b + from, to - from) == 0;
}

static bool
ip_follows(const struct vn_tcp_run *run, const uint8_t *frame)
{
	const size_t l2_len = run->headers.l2_len, id = offsetof(struct iphdr, id);
	const uint8_t *first = run->first.frame + l2_len, *ip = frame + l2_len;

	if (!same(run->first.frame, frame, 0, l2_len))
		return false;
	if (run->headers.ipv6)
		return same(first, ip, 0, offsetof(struct ip6_hdr, ip6_plen)) &&
		       same(first, ip, offsetof(struct ip6_hdr, ip6_nxt), sizeof(struct ip6_hdr));
	return same(first, ip, 0, offsetof(struct iphdr, tot_len)) &&
	       vn_get16(ip + id) == (uint16_t)(vn_get16(first + id) + run->segments) &&
	       same(first, ip, offsetof(struct iphdr, frag_off), offsetof(struct iphdr, check)) &&
	       same(first, ip, offsetof(struct iphdr, saddr), sizeof(struct iphdr));
}

static bool
tcp_follows(const struct vn_tcp_run *run, const uint8_t *frame)
{
	const struct vn_headers *headers = &run->headers;
	const uint8_t *first = tcp_of(headers, run->first.frame), *tcp = tcp_of(headers, frame);
	const size_t sequence = offsetof(struct tcphdr, seq), flags = VN_TCP_FLAGS_OFFSET;

	return same(first, tcp, 0, sequence) &&
	       vn_get32(tcp + sequence) == vn_get32(first + sequence) + run->payload &&
	       same(first, tcp, offsetof(struct tcphdr, ack_seq), flags) &&
	       (tcp[flags] & ~LAST_FLAGS) == (first[flags] & ~VN_TCP_CWR) &&
	       same(first, tcp, offsetof(struct tcphdr, window), VN_TCP_CHECKSUM_OFFSET) &&
	       same(first, tcp, offsetof(struct tcphdr, urg_ptr), headers->l4_len);
}

static bool
is_intact(const struct vn_headers *headers, struct vn_segment segment)
{
	return vn_ip_checksum_is_good(headers, segment.frame) &&
	       (segment.verified || vn_l4_checksum_is_good(headers, segment.frame));
}

bool
vn_tcp_run_start(struct vn_tcp_run *run, struct vn_segment first)
{
	struct vn_headers *headers = &run->headers;

	if (!vn_headers_parse(headers, first.frame, first.len) ||
	    headers->protocol != IPPROTO_TCP || headers->l4_len == 0 ||
	    !vn_headers_are_plain(headers))
		return false;
	run->first = first;
	run->segments = 1;
	run->payload = run->segment_size = payload_of(headers, first);
	run->last_flags = tcp_of(headers, first.frame)[VN_TCP_FLAGS_OFFSET];
	return run->payload > 0 && !(run->last_flags & (TH_SYN | TH_RST | TH_URG | LAST_FLAGS));
}

bool
vn_tcp_run_add(struct vn_tcp_run *run, struct vn_segment next)
{
	const struct vn_headers *headers = &run->headers;
	const size_t payload = next.len > vn_headers_len(headers) ? payload_of(headers, next) : 0;

	if (payload == 0 || payload > run->segment_size || (run->last_flags & LAST_FLAGS) ||
	    run->payload != run->segments * run->segment_size ||
	    vn_headers_len(headers) + run->payload + payload > UINT16_MAX ||
	    !ip_follows(run, next.frame) || !tcp_follows(run, next.frame))
		return false;
	/* A frame that stays alone is left for its receiver to check. */
	if ((run->segments == 1 && !is_intact(headers, run->first)) || !is_intact(headers, next))
		return false;
	run->segments++;
	run->payload += payload;
	run->last_flags = tcp_of(headers, next.frame)[VN_TCP_FLAGS_OFFSET];
	return true;
}

void
vn_tcp_run_finish(const struct vn_tcp_run *run, uint8_t *large)
{
	const struct vn_headers *headers = &run->headers;

	memcpy(large, run->first.frame, vn_headers_len(headers));
	large[headers->l2_len + headers->l3_len + VN_TCP_FLAGS_OFFSET] |=
		run->last_flags & LAST_FLAGS;
	vn_ip_set_end(headers, large, vn_headers_len(headers) + run->payload);
	vn_ip_checksum(headers, large);
	vn_l4_checksum_start(headers, large);
}
