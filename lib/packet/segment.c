/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "bytes.h"
#include "packet.h"

#define TCP_CWR 0x80

void
vn_tcp_segment(const struct vn_headers *headers, uint8_t *segment, size_t len, unsigned int index,
	       size_t segment_size, bool last)
{
	uint8_t *ip = segment + headers->l2_len, *tcp = ip + headers->l3_len;
	uint8_t *id = ip + offsetof(struct iphdr, id),
		*sequence = tcp + offsetof(struct tcphdr, seq);
	uint8_t *flags = tcp + offsetof(struct tcphdr, th_flags);

	if (!headers->ipv6)
		vn_put16(id, vn_get16(id) + index);
	vn_put32(sequence, vn_get32(sequence) + index * segment_size);
	/* CWR marks the first new byte, and FIN and PSH the last. */
	if (index > 0)
		*flags &= ~TCP_CWR;
	if (!last)
		*flags &= ~(TH_FIN | TH_PUSH);
	vn_ip_set_end(headers, segment, vn_headers_len(headers) + len);
	vn_ip_checksum(headers, segment);
	vn_l4_checksum(headers, segment);
}
