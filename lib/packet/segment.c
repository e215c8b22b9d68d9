/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "bytes.h"
#include "packet.h"

#define GRE_HAS_CHECKSUM 0x80
#define GRE_CHECKSUM_OFFSET 4

static void
advance_ip_id(const struct vn_headers *headers, uint8_t *frame, unsigned int index)
{
	uint8_t *id = frame + headers->l2_len + offsetof(struct iphdr, id);

	if (!headers->ipv6)
		vn_put16(id, vn_get16(id) + index);
}

void
vn_fit_datagram(const struct vn_headers *headers, uint8_t *frame, size_t len, unsigned int index)
{
	uint8_t *l4 = frame + headers->l2_len + headers->l3_len;
	const size_t l4_size = frame + len - l4;

	advance_ip_id(headers, frame, index);
	vn_ip_set_end(headers, frame, len);
	vn_ip_checksum(headers, frame);
	if (headers->protocol == IPPROTO_UDP && headers->l4_len > 0) {
		vn_put16(l4 + offsetof(struct udphdr, len), l4_size);
		if (vn_get16(l4 + VN_UDP_CHECKSUM_OFFSET) != 0)
			vn_l4_checksum(headers, frame);
	} else if (headers->protocol == IPPROTO_GRE && (l4[0] & GRE_HAS_CHECKSUM)) {
		vn_put16(l4 + GRE_CHECKSUM_OFFSET, 0);
		vn_checksum_finish(l4, l4_size, GRE_CHECKSUM_OFFSET);
	}
}

void
vn_tcp_segment(const struct vn_headers *headers, uint8_t *segment, size_t len, unsigned int index,
	       size_t segment_size, bool last)
{
	uint8_t *tcp = segment + headers->l2_len + headers->l3_len;
	uint8_t *sequence = tcp + offsetof(struct tcphdr, seq);
	uint8_t *flags = tcp + VN_TCP_FLAGS_OFFSET;

	advance_ip_id(headers, segment, index);
	vn_put32(sequence, vn_get32(sequence) + index * segment_size);
	/* CWR marks the first new byte, and FIN and PSH the last. */
	if (index > 0)
		*flags &= ~VN_TCP_CWR;
	if (!last)
		*flags &= ~(TH_FIN | TH_PUSH);
	vn_l4_resize(headers, segment, vn_headers_len(headers) + len);
	vn_ip_checksum(headers, segment);
	vn_checksum_finish(tcp, headers->l4_len + len, VN_TCP_CHECKSUM_OFFSET);
}
