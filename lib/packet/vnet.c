/* SPDX-License-Identifier: BSD-3-Clause */

#include "vnet.h"

#include <rte_mbuf.h>

#include "packet.h"

static bool
add_part(struct vn_vnet_message *message, const void *data, size_t len)
{
	if (message->count == VN_VNET_MAX_PARTS)
		return false;
	message->parts[message->count++] = (struct iovec){(void *)data, len};
	return true;
}

static void
begin(struct vn_vnet_message *message)
{
	message->header = (struct virtio_net_hdr){0};
	message->count = 0;
	add_part(message, &message->header, sizeof(message->header));
}

static bool
add_chain(struct vn_vnet_message *message, const struct rte_mbuf *mbuf, size_t skip)
{
	for (; mbuf; mbuf = mbuf->next) {
		size_t skipped = RTE_MIN(skip, (size_t)mbuf->data_len);

		skip -= skipped;
		if (skipped < mbuf->data_len &&
		    !add_part(message, rte_pktmbuf_mtod_offset(mbuf, const void *, skipped),
			      mbuf->data_len - skipped))
			return false;
	}
	return true;
}

/* The kernel takes an unfinished checksum as a good one, and finishes it if it forwards. */
static void
describe(struct vn_vnet_message *message, const struct vn_headers *headers, size_t segment_size)
{
	struct virtio_net_hdr *header = &message->header;

	header->flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
	header->csum_start = headers->l2_len + headers->l3_len;
	header->csum_offset = vn_checksum_offset(headers);
	if (segment_size == 0)
		return;
	header->hdr_len = vn_headers_len(headers);
	header->gso_size = segment_size;
	header->gso_type = headers->ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
	if (message->headers[header->csum_start + VN_TCP_FLAGS_OFFSET] & VN_TCP_CWR)
		header->gso_type |= VIRTIO_NET_HDR_GSO_ECN;
}

/*
 * ixgbe calls a checksum good unless the NIC found it bad, and the NIC does not look behind two
 * tags or an 802.1ad one. So "good" counts only where the NIC also says that it found TCP or UDP.
 */
static uint64_t
checksum_state(const struct rte_mbuf *mbuf)
{
	const uint64_t state = mbuf->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;
	const uint32_t found = mbuf->packet_type & (RTE_PTYPE_L4_MASK | RTE_PTYPE_TUNNEL_MASK);

	if (state == RTE_MBUF_F_RX_L4_CKSUM_GOOD && found != RTE_PTYPE_L4_TCP &&
	    found != RTE_PTYPE_L4_UDP)
		return RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN;
	return state;
}

bool
vn_vnet_build(struct vn_vnet_message *message, const struct rte_mbuf *mbuf, bool unmarked_offloads)
{
	const uint32_t visible = RTE_MIN(mbuf->pkt_len, (uint32_t)VN_VNET_MAX_HEADERS);
	const uint64_t state = checksum_state(mbuf);
	const bool large = (mbuf->ol_flags & RTE_MBUF_F_RX_LRO) && mbuf->tso_segsz > 0;
	struct vn_headers headers;
	const uint8_t *start;

	begin(message);
	if (state == RTE_MBUF_F_RX_L4_CKSUM_BAD ||
	    (state == RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN && !unmarked_offloads))
		return add_chain(message, mbuf, 0);
	start = rte_pktmbuf_read(mbuf, 0, visible, message->headers);
	if (!vn_headers_parse(&headers, start, visible) || headers.l4_len == 0 ||
	    (state == RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN &&
	     !vn_l4_checksum_is_started(&headers, start)))
		return add_chain(message, mbuf, 0);
	if (state == RTE_MBUF_F_RX_L4_CKSUM_GOOD && !large) {
		if (vn_headers_are_plain(&headers))
			message->header.flags = VIRTIO_NET_HDR_F_DATA_VALID;
		return add_chain(message, mbuf, 0);
	}
	memmove(message->headers, start, vn_headers_len(&headers));
	vn_l4_checksum_start(&headers, message->headers);
	describe(message, &headers, large && headers.protocol == IPPROTO_TCP ? mbuf->tso_segsz : 0);
	add_part(message, message->headers, vn_headers_len(&headers));
	return add_chain(message, mbuf, vn_headers_len(&headers));
}

static bool
can_merge(const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs == 1 && !(mbuf->ol_flags & RTE_MBUF_F_RX_LRO) &&
	       checksum_state(mbuf) != RTE_MBUF_F_RX_L4_CKSUM_BAD;
}

static struct vn_segment
segment_of(const struct rte_mbuf *mbuf)
{
	return (struct vn_segment){
		.frame = rte_pktmbuf_mtod(mbuf, const uint8_t *),
		.len = mbuf->data_len,
		.verified = checksum_state(mbuf) != RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN,
	};
}

unsigned int
vn_vnet_merge(struct vn_vnet_message *message, struct rte_mbuf *const *mbufs, unsigned int count)
{
	struct vn_tcp_run run;

	count = RTE_MIN(count, VN_VNET_MAX_PARTS - 2U);
	if (count < 2 || !can_merge(mbufs[0]) || !vn_tcp_run_start(&run, segment_of(mbufs[0])))
		return 0;
	while (run.segments < count && can_merge(mbufs[run.segments]) &&
	       vn_tcp_run_add(&run, segment_of(mbufs[run.segments])))
		;
	if (run.segments < 2)
		return 0;

	const size_t header_len = vn_headers_len(&run.headers);

	begin(message);
	vn_tcp_run_finish(&run, message->headers);
	describe(message, &run.headers, run.segment_size);
	add_part(message, message->headers, header_len);
	for (unsigned int i = 0; i < run.segments; i++)
		add_part(message, rte_pktmbuf_mtod_offset(mbufs[i], const void *, header_len),
			 RTE_MIN(run.segment_size, run.payload - i * run.segment_size));
	return run.segments;
}
