/* SPDX-License-Identifier: BSD-3-Clause */

#include "unfinished.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <nmmintrin.h>

#include <rte_ether.h>

#include "bytes.h"
#include "mbuf.h"

#define GSO_UDP_L4 5    /* Linux 6.2 has it, and Debian 12's headers do not */
#define LEAST_SEGMENT 8 /* Linux's least */
#define LONGEST_IPV4_HEADER 60
#define LONGEST_FRAME (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + UINT16_MAX)
#define SCTP_CHECKSUM_OFFSET 8

static bool
is_tunnelled(const struct vn_finisher *finisher)
{
	return finisher->headers.l2_len != finisher->outer.l2_len;
}

/* Nothing says where a tunnel's inner IP header starts, but it ends where the checksum does. */
static bool
find_inner_headers(struct vn_finisher *finisher, const uint8_t *frame, uint8_t protocol)
{
	const unsigned int outer_end = finisher->outer.l2_len + finisher->outer.l3_len;
	struct vn_headers *inner = &finisher->headers;

	for (unsigned int len = sizeof(struct iphdr);
	     len <= LONGEST_IPV4_HEADER && outer_end + len <= finisher->checksum_start; len += 4) {
		*inner = (struct vn_headers){.l2_len = finisher->checksum_start - len,
					     .l3_len = len,
					     .protocol = protocol};
		if (vn_headers_check(inner, frame, finisher->mbuf->data_len) &&
		    vn_ip_end(inner, frame) == finisher->mbuf->pkt_len)
			return true;
	}
	return false;
}

static bool
plan_segments(struct vn_finisher *finisher, const struct virtio_net_hdr *header)
{
	const struct rte_mbuf *mbuf = finisher->mbuf;
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	const unsigned int kind = header->gso_type & ~VIRTIO_NET_HDR_GSO_ECN;
	const bool tcp = kind == VIRTIO_NET_HDR_GSO_TCPV4 || kind == VIRTIO_NET_HDR_GSO_TCPV6;
	const uint8_t protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP;
	uint32_t payload;

	if ((!tcp && kind != GSO_UDP_L4) || finisher->outer.l3_len == 0 ||
	    (finisher->headers.l4_len == 0 && !find_inner_headers(finisher, frame, protocol)) ||
	    finisher->headers.protocol != protocol || header->gso_size < LEAST_SEGMENT ||
	    vn_ip_end(&finisher->outer, frame) != mbuf->pkt_len)
		return false;
	payload = mbuf->pkt_len - vn_headers_len(&finisher->headers);
	if (payload > header->gso_size) {
		finisher->segment_size = header->gso_size;
		finisher->count = (payload - 1) / header->gso_size + 1;
	}
	return true;
}

bool
vn_finisher_start(struct vn_finisher *finisher, const struct rte_mbuf *mbuf,
		  const struct virtio_net_hdr *header)
{
	const struct vn_headers *outer = &finisher->outer;

	*finisher = (struct vn_finisher){.mbuf = mbuf,
					 .count = 1,
					 .checksum_start = header->csum_start,
					 .checksum_offset = header->csum_offset};
	if (!vn_headers_parse(&finisher->outer, rte_pktmbuf_mtod(mbuf, const uint8_t *),
			      mbuf->data_len))
		finisher->outer = (struct vn_headers){0};

	/* A NIC that has merged segments does not say where the checksum is. */
	if (!(header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM)) {
		finisher->checksum_start = outer->l2_len + outer->l3_len;
		finisher->checksum_offset = vn_checksum_offset(outer);
	}
	if (finisher->checksum_start == outer->l2_len + outer->l3_len &&
	    finisher->checksum_offset == vn_checksum_offset(outer))
		finisher->headers = *outer;
	return mbuf->pkt_len <= LONGEST_FRAME && finisher->checksum_start >= RTE_ETHER_HDR_LEN &&
	       finisher->checksum_start + finisher->checksum_offset + sizeof(uint16_t) <=
		       mbuf->pkt_len &&
	       (header->gso_type == VIRTIO_NET_HDR_GSO_NONE || plan_segments(finisher, header));
}

bool
vn_finisher_defer(const struct vn_finisher *finisher, struct rte_mbuf *mbuf)
{
	const struct vn_headers *headers = &finisher->headers;
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

	/* A switch may add a tag, and the headers must still be found behind it. */
	if (headers->l4_len == 0 || is_tunnelled(finisher) || !vn_headers_are_plain(headers) ||
	    headers->l2_len > RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN ||
	    mbuf->pkt_len > UINT16_MAX - RTE_VLAN_HLEN ||
	    vn_ip_end(headers, frame) != mbuf->pkt_len ||
	    (finisher->segment_size && headers->protocol != IPPROTO_TCP))
		return false;
	vn_l4_checksum_start(headers, frame);
	mbuf->ol_flags |=
		RTE_MBUF_F_RX_L4_CKSUM_NONE | (finisher->segment_size ? RTE_MBUF_F_RX_LRO : 0);
	mbuf->tso_segsz = finisher->segment_size;
	return true;
}

bool
vn_finisher_resume(struct vn_finisher *finisher, const struct rte_mbuf *mbuf)
{
	const struct virtio_net_hdr header = {
		.gso_type = vn_is_large(mbuf) ? VIRTIO_NET_HDR_GSO_TCPV4 : VIRTIO_NET_HDR_GSO_NONE,
		.gso_size = mbuf->tso_segsz,
	};

	return vn_finisher_start(finisher, mbuf, &header) && finisher->headers.l4_len > 0;
}

static void
copy_out(uint8_t *to, const struct rte_mbuf *mbuf, uint32_t offset, uint32_t len)
{
	const void *from = rte_pktmbuf_read(mbuf, offset, len, to);

	if (from && from != to)
		memcpy(to, from, len);
}

static void
finish_sctp(uint8_t *sctp, uint32_t len)
{
	uint32_t crc = UINT32_MAX;

	memset(sctp + SCTP_CHECKSUM_OFFSET, 0, sizeof(crc));
	for (uint32_t i = 0; i < len; i++)
		crc = _mm_crc32_u8(crc, sctp[i]);
	memcpy(sctp + SCTP_CHECKSUM_OFFSET, &(uint32_t){~crc}, sizeof(crc));
}

static void
finish_checksum(const struct vn_finisher *finisher, uint8_t *frame, uint32_t len)
{
	uint8_t *start = frame + finisher->checksum_start;

	len -= finisher->checksum_start;
	if (finisher->outer.protocol == IPPROTO_SCTP &&
	    len >= SCTP_CHECKSUM_OFFSET + sizeof(uint32_t))
		finish_sctp(start, len);
	else
		vn_checksum_finish(start, len, finisher->checksum_offset);
}

static void
finish_segment(const struct vn_finisher *finisher, uint8_t *frame, uint32_t len, uint32_t index)
{
	const struct vn_headers *headers = &finisher->headers;

	/* With a routing header, only the sender knows which address belongs in the sum. */
	if (vn_headers_are_plain(headers))
		vn_l4_checksum_start(headers, frame);
	if (headers->protocol == IPPROTO_TCP)
		vn_tcp_segment(headers, frame, len - vn_headers_len(headers), index,
			       finisher->segment_size, index == finisher->count - 1);
	else
		vn_fit_datagram(headers, frame, len, index);
	if (is_tunnelled(finisher))
		vn_fit_datagram(&finisher->outer, frame, len, index);
}

static uint32_t
length_of(const struct vn_finisher *finisher, uint32_t index)
{
	const uint32_t size = finisher->segment_size, rest = finisher->mbuf->pkt_len - index * size;

	return size ? RTE_MIN(rest, vn_headers_len(&finisher->headers) + size) : rest;
}

static void
write_frame(const struct vn_finisher *finisher, uint32_t index, uint8_t *frame)
{
	const uint32_t len = length_of(finisher, index);
	const uint32_t shared = finisher->segment_size ? vn_headers_len(&finisher->headers) : 0;

	memcpy(frame, rte_pktmbuf_mtod(finisher->mbuf, const void *), shared);
	copy_out(frame + shared, finisher->mbuf, shared + index * finisher->segment_size,
		 len - shared);
	if (finisher->segment_size)
		finish_segment(finisher, frame, len, index);
	else
		finish_checksum(finisher, frame, len);
}

static __rte_noinline bool
write_chain(const struct vn_finisher *finisher, uint32_t index, struct rte_mbuf *mbuf)
{
	uint8_t frame[LONGEST_FRAME];

	write_frame(finisher, index, frame);
	return vn_mbuf_append(mbuf, frame, length_of(finisher, index));
}

struct rte_mbuf *
vn_finisher_make(const struct vn_finisher *finisher, uint32_t index)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(finisher->mbuf->pool);
	const uint32_t len = length_of(finisher, index);

	if (!mbuf)
		return NULL;
	rte_mbuf_dynfield_copy(mbuf, finisher->mbuf);
	if (len <= rte_pktmbuf_tailroom(mbuf)) {
		write_frame(finisher, index, (uint8_t *)rte_pktmbuf_append(mbuf, len));
	} else if (!write_chain(finisher, index, mbuf)) {
		rte_pktmbuf_free(mbuf);
		return NULL;
	}
	return mbuf;
}

struct vn_wire_size
vn_wire_size(const struct rte_mbuf *mbuf)
{
	struct vn_finisher finisher;

	if (!vn_is_large(mbuf) || !vn_finisher_resume(&finisher, mbuf))
		return (struct vn_wire_size){1, mbuf->pkt_len, mbuf->pkt_len};
	return (struct vn_wire_size){finisher.count, length_of(&finisher, 0),
				     mbuf->pkt_len + (finisher.count - 1) *
							     vn_headers_len(&finisher.headers)};
}
