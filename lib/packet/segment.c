/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "bytes.h"
#include "packet.h"

void
vn_tcp_segment(const struct vn_headers *headers, uint8_t *segment, size_t len, unsigned int index,
	       size_t segment_size, bool last)
{
	uint8_t *ip = segment + headers->l2_len, *tcp = ip + headers->l3_len;
	uint8_t *id = ip + offsetof(struct iphdr, id),
		*sequence = tcp + offsetof(struct tcphdr, seq);
	uint8_t *flags = tcp + VN_TCP_FLAGS_OFFSET;

	if (!headers->ipv6)
		vn_put16(id, vn_get16(id) + index);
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
