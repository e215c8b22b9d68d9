/* SPDX-License-Identifier: BSD-3-Clause */
#include "offload.h"

/* Copy from a chain, starting "*offset" bytes into "*source", and move those on. */
static void
copy_on(uint8_t *to, const struct rte_mbuf **source, uint32_t *offset, uint32_t len)
{
	while (len > 0) {
		for (; *offset >= (*source)->data_len; *source = (*source)->next)
			*offset -= (*source)->data_len;

		uint32_t part = RTE_MIN(len, (*source)->data_len - *offset);

		to = mempcpy(to, rte_pktmbuf_mtod_offset(*source, const void *, *offset), part);
		*offset += part;
		len -= part;
	}
}

static uint8_t
protocol_of(uint64_t flags)
{
	if ((flags & RTE_MBUF_F_TX_TCP_SEG) ||
	    (flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_TCP_CKSUM)
		return IPPROTO_TCP;
	return (flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM ? IPPROTO_UDP : 0;
}

static void
describe_checksum(struct vecring_tx_plan *plan)
{
	plan->desc.flags |= VECRING_DESC_CSUM;
	plan->desc.csum_start = plan->headers.l2_len + plan->headers.l3_len;
	plan->desc.csum_offset = vn_checksum_offset(&plan->headers);
}

static void
plan_segments(struct vecring_tx_plan *plan, const struct rte_mbuf *mbuf, bool peer_can)
{
	const uint32_t header_len = vn_headers_len(&plan->headers);
	const uint32_t payload = mbuf->pkt_len - header_len;

	if (peer_can) {
		describe_checksum(plan);
		plan->desc.flags |= VECRING_DESC_TSO;
		plan->desc.header_len = header_len;
		plan->desc.segment_size = mbuf->tso_segsz;
		return;
	}
	plan->segment_size = mbuf->tso_segsz;
	plan->frames = (payload - 1) / plan->segment_size + 1;
	plan->last_len = mbuf->pkt_len - (plan->frames - 1) * plan->segment_size;
	plan->offset = header_len;
}

static bool
plan_offloads(struct vecring_tx_plan *plan, const struct rte_mbuf *mbuf,
	      const struct vecring_ring *ring)
{
	const bool tso = mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG;
	const uint32_t visible = RTE_MIN(mbuf->pkt_len, (uint32_t)VECRING_MAX_HEADERS);
	struct vn_headers *headers = &plan->headers;
	uint8_t buffer[VECRING_MAX_HEADERS];
	const uint8_t *start = rte_pktmbuf_read(mbuf, 0, visible, buffer);

	*headers = (struct vn_headers){.l2_len = mbuf->l2_len,
				       .l3_len = mbuf->l3_len,
				       .protocol = protocol_of(mbuf->ol_flags)};
	if (!vn_headers_check(headers, start, visible) || (tso && mbuf->tso_segsz == 0) ||
	    (mbuf->ol_flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_SCTP_CKSUM)
		return false;
	plan->resize = tso;
	plan->ip_checksum = tso || (mbuf->ol_flags & RTE_MBUF_F_TX_IP_CKSUM);
	if (headers->protocol == 0)
		return true;

	/* With TSO the mbuf's length counts, as on a NIC, and the IP header's does not. */
	const size_t end = tso ? mbuf->pkt_len : vn_ip_end(headers, start);
	/* A descriptor cannot tell of a tunnel or of padding. */
	const bool plain = vn_find_ip(start, visible) == headers->l2_len && end == mbuf->pkt_len;
	const uint64_t features = plain ? ring->features : 0;

	if (end < vn_headers_len(headers) || end > mbuf->pkt_len)
		return false;
	if (tso && end - vn_headers_len(headers) > mbuf->tso_segsz)
		plan_segments(plan, mbuf,
			      (features & VECRING_FEATURE_CSUM) &&
				      (features & VECRING_FEATURE_TSO) && end <= ring->max_frame);
	else if (features & VECRING_FEATURE_CSUM)
		describe_checksum(plan);
	return true;
}

static bool
segments_add_up(const struct rte_mbuf *mbuf)
{
	uint32_t len = 0;

	for (const struct rte_mbuf *segment = mbuf; segment; segment = segment->next)
		len += segment->data_len;
	return len == mbuf->pkt_len && len > 0;
}

enum vecring_queue_counter
vecring_tx_plan(struct vecring_tx_plan *plan, const struct rte_mbuf *mbuf,
		const struct vecring_ring *ring)
{
	*plan = (struct vecring_tx_plan){.frames = 1, .last_len = mbuf->pkt_len, .source = mbuf};
	if (!segments_add_up(mbuf) ||
	    ((mbuf->ol_flags & VECRING_TX_OFFLOAD_FLAGS) && !plan_offloads(plan, mbuf, ring)))
		return VECRING_MALFORMED;

	uint32_t len = plan->segment_size ? plan->offset + plan->segment_size : mbuf->pkt_len;

	plan->desc.len = len;
	return len > ring->max_frame ? VECRING_OVERSIZE : VECRING_PACKETS;
}

/* Segments of a chain start anywhere in a line, which rules out non-temporal stores. */
void
vecring_tx_build(struct vecring_tx_plan *plan, const struct rte_mbuf *mbuf, uint32_t index,
		 uint8_t *lines, uint32_t len)
{
	const struct vn_headers *headers = &plan->headers;
	uint32_t repeated = plan->segment_size ? vn_headers_len(headers) : 0, offset = 0;

	copy_on(lines, &mbuf, &offset, repeated);
	copy_on(lines + repeated, &plan->source, &plan->offset, len - repeated);
	memset(lines + len, 0, -len % VECRING_LINE);

	if (plan->segment_size) {
		vn_l4_checksum_start(headers, lines);
		vn_tcp_segment(headers, lines, len - repeated, index, plan->segment_size,
			       index == plan->frames - 1);
		return;
	}
	if (plan->resize)
		vn_ip_set_end(headers, lines, len);
	if (plan->ip_checksum)
		vn_ip_checksum(headers, lines);
	if (plan->desc.flags & VECRING_DESC_CSUM)
		vn_l4_checksum_start(headers, lines);
	else if (headers->protocol != 0)
		vn_l4_checksum(headers, lines);
}

uint64_t
vecring_rx_features(const struct vecring_port *port)
{
	const uint64_t large = RTE_ETH_RX_OFFLOAD_TCP_LRO | RTE_ETH_RX_OFFLOAD_SCATTER;
	const bool takes_large = (port->dev->data->dev_conf.rxmode.offloads & large) == large;

	return port->accepted_features & ~(takes_large ? 0 : VECRING_FEATURE_TSO);
}

bool
vecring_rx_describe(struct rte_mbuf *mbuf, struct vecring_desc desc)
{
	const uint32_t visible = RTE_MIN(mbuf->pkt_len, (uint32_t)VECRING_MAX_HEADERS);
	const bool tcp = desc.csum_offset == VN_TCP_CHECKSUM_OFFSET;
	uint8_t buffer[VECRING_MAX_HEADERS];
	const uint8_t *start = rte_pktmbuf_read(mbuf, 0, visible, buffer);
	struct vn_headers headers = {.l2_len = vn_find_ip(start, visible),
				     .protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP};

	/* The application will trust these lengths, and may hand them to a NIC. */
	headers.l3_len = desc.csum_start - headers.l2_len;
	if (!(desc.flags & VECRING_DESC_CSUM) || headers.l2_len == 0 ||
	    desc.csum_offset != vn_checksum_offset(&headers) ||
	    !vn_headers_check(&headers, start, visible) ||
	    vn_ip_end(&headers, start) != mbuf->pkt_len)
		return false;

	mbuf->ol_flags = RTE_MBUF_F_RX_L4_CKSUM_NONE;
	mbuf->tx_offload = 0;
	mbuf->l2_len = headers.l2_len;
	mbuf->l3_len = headers.l3_len;
	mbuf->l4_len = headers.l4_len;
	mbuf->packet_type =
		(headers.ipv6 ? RTE_PTYPE_L3_IPV6_EXT_UNKNOWN : RTE_PTYPE_L3_IPV4_EXT_UNKNOWN) |
		(tcp ? RTE_PTYPE_L4_TCP : RTE_PTYPE_L4_UDP);
	if (!(desc.flags & VECRING_DESC_TSO))
		return true;
	mbuf->ol_flags |= RTE_MBUF_F_RX_LRO;
	mbuf->tso_segsz = desc.segment_size;
	return tcp && desc.segment_size > 0 && desc.header_len == vn_headers_len(&headers);
}
