/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * From the kernel into mbufs. The kernel leaves checksums and TCP segmentation to us. They pass on
 * as mbuf flags where the port can take them, and are done here where it cannot.
 *
 * Software starts from the pseudo-header's sum that the kernel put in the checksum field. That is
 * right for tunnels and routing headers too, which a port is not trusted with.
 */
#include <rte_ethdev.h>

#include "interface.h"
#include "packet/mbuf.h"

#define BURST_BYTES 65536         /* so that the frames are still in the cache when they are sent */
#define MIN_OFFLOADED_SEGMENT 256 /* Intel's later NICs take no less */

/* Whether the checksum to finish is that of the frame's own TCP or UDP header. */
static bool
is_own_checksum(struct vn_kni_outbound *out)
{
	struct vn_headers *headers = &out->headers;

	return vn_headers_parse(headers, out->frame, out->len) && headers->l4_len > 0 &&
	       out->header.csum_start == headers->l2_len + headers->l3_len &&
	       out->header.csum_offset == vn_checksum_offset(headers);
}

/* The mbuf flags that leave the checksum to the port, or 0. */
static uint64_t
checksum_flags(const struct vn_kni_outbound *out, uint64_t offloads)
{
	const struct vn_headers *headers = &out->headers;
	const bool tcp = headers->protocol == IPPROTO_TCP;

	if (!vn_headers_are_plain(headers) || vn_ip_end(headers, out->frame) != out->len ||
	    !(offloads & (tcp ? RTE_ETH_TX_OFFLOAD_TCP_CKSUM : RTE_ETH_TX_OFFLOAD_UDP_CKSUM)))
		return 0;
	return (headers->ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4) |
	       (tcp ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM);
}

static bool
port_can_segment(const struct vn_kni_outbound *out, const struct vn_kni_config *config)
{
	const uint64_t needed = RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_MULTI_SEGS |
				RTE_ETH_TX_OFFLOAD_IPV4_CKSUM;
	const uint32_t room = rte_pktmbuf_data_room_size(config->pool) - RTE_PKTMBUF_HEADROOM;

	return out->offloads && (config->tx_offloads & needed) == needed &&
	       out->header.gso_size >= MIN_OFFLOADED_SEGMENT &&
	       out->len <= RTE_MIN(config->max_segments * room, (uint32_t)UINT16_MAX);
}

static bool
plan_segments(struct vn_kni_outbound *out, const struct vn_kni_config *config)
{
	const unsigned int kind = out->header.gso_type, size = out->header.gso_size;
	const size_t header_len = vn_headers_len(&out->headers), payload = out->len - header_len;

	if ((kind != VIRTIO_NET_HDR_GSO_TCPV4 && kind != VIRTIO_NET_HDR_GSO_TCPV6) || size == 0 ||
	    out->headers.protocol != IPPROTO_TCP || header_len > sizeof(out->large_headers) ||
	    vn_ip_end(&out->headers, out->frame) != out->len)
		return false;
	if (payload <= size)
		return true;
	if (port_can_segment(out, config)) {
		out->offloads |=
			RTE_MBUF_F_TX_TCP_SEG | (out->headers.ipv6 ? 0 : RTE_MBUF_F_TX_IP_CKSUM);
	} else {
		out->segments = (payload - 1) / size + 1;
		memcpy(out->large_headers, out->frame, header_len);
	}
	return true;
}

/* Decide what becomes of a frame just read. Returns false if its header makes no sense. */
static bool
plan(struct vn_kni_outbound *out, const struct vn_kni_config *config)
{
	const struct virtio_net_hdr *header = &out->header;
	const bool large = header->gso_type != VIRTIO_NET_HDR_GSO_NONE;

	out->offloads = out->segment = out->segments = 0;
	if (!(header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
		return !large;
	if (header->csum_start + header->csum_offset + sizeof(uint16_t) > out->len)
		return false;

	const bool own = is_own_checksum(out);

	if (own)
		out->offloads = checksum_flags(out, config->tx_offloads);
	if (large && (!own || !plan_segments(out, config)))
		return false;
	if (!out->offloads && !out->segments)
		vn_checksum_finish(out->frame + header->csum_start, out->len - header->csum_start,
				   header->csum_offset);
	return true;
}

/* Returns false if there is nothing more to read for now. */
static bool
read_once(struct vn_kni *kni, unsigned int queue)
{
	struct vn_kni_outbound *out = &kni->outbound[queue];
	const ssize_t size = sizeof(out->header) + sizeof(out->frame);
	/* Read first: a queue that was empty before the request may not be after it. */
	const bool draining = kni->device.draining;
	ssize_t len = -ENODEV;

	if (!draining || out->drained++ < 2 * VN_KNI_QUEUE_LENGTH)
		len = kni->backend->read(&kni->device, queue,
					 (char *)out + offsetof(struct vn_kni_outbound, header),
					 size);
	out->len = len - sizeof(out->header);
	if (len > (ssize_t)sizeof(out->header) && len <= size && plan(out, &kni->config))
		out->state = VN_KNI_HOLDING;
	else if (len == -ENODEV || (len == -EAGAIN && draining))
		out->state = VN_KNI_ENDED;
	else if (len != -EAGAIN)
		vn_count(&out->errors, 1);
	return len >= 0;
}

/* Frames behind a bad one raise no new event, so reading goes on past it. */
static bool
read_frame(struct vn_kni *kni, unsigned int queue)
{
	const struct vn_kni_outbound *out = &kni->outbound[queue];

	for (int i = 0;
	     i < VN_KNI_QUEUE_LENGTH && out->state == VN_KNI_FLOWING && read_once(kni, queue);)
		i++;
	return out->state == VN_KNI_HOLDING;
}

/* Returns NULL if the pool runs dry. */
static struct rte_mbuf *
copy_to_mbuf(struct rte_mempool *pool, const uint8_t *frame, uint32_t len)
{
	struct rte_mbuf *head = rte_pktmbuf_alloc(pool);

	if (head && !vn_mbuf_append(head, frame, len)) {
		rte_pktmbuf_free(head);
		return NULL;
	}
	return head;
}

static struct rte_mbuf *
take_whole(struct vn_kni_outbound *out, struct rte_mempool *pool)
{
	struct rte_mbuf *mbuf = copy_to_mbuf(pool, out->frame, out->len);

	if (!mbuf)
		return NULL;
	mbuf->ol_flags |= out->offloads;
	if (out->offloads)
		mbuf->tx_offload =
			rte_mbuf_tx_offload(out->headers.l2_len, out->headers.l3_len,
					    out->headers.l4_len, out->header.gso_size, 0, 0, 0);
	out->state = VN_KNI_FLOWING;
	return mbuf;
}

/* A segment is made in place, with its headers over payload that has gone already. */
static struct rte_mbuf *
take_segment(struct vn_kni_outbound *out, struct rte_mempool *pool)
{
	const size_t header_len = vn_headers_len(&out->headers), size = out->header.gso_size;
	uint8_t *segment = out->frame + out->segment * size;
	const size_t len = RTE_MIN(size, out->len - header_len - out->segment * size);
	struct rte_mbuf *mbuf;

	memcpy(segment, out->large_headers, header_len);
	vn_tcp_segment(&out->headers, segment, len, out->segment, size,
		       out->segment == out->segments - 1);
	mbuf = copy_to_mbuf(pool, segment, header_len + len);
	if (!mbuf)
		return NULL;
	vn_count(&out->segmented, 1);
	if (++out->segment == out->segments)
		out->state = VN_KNI_FLOWING;
	return mbuf;
}

unsigned int
vn_kni_receive(struct vn_kni *kni, unsigned int queue, struct rte_mbuf **mbufs, unsigned int count)
{
	struct vn_kni_outbound *out = &kni->outbound[queue];
	unsigned int taken = 0, bytes = 0;

	while (taken < count && bytes < BURST_BYTES && read_frame(kni, queue)) {
		struct rte_mbuf *mbuf = out->segments ? take_segment(out, kni->config.pool)
						      : take_whole(out, kni->config.pool);

		if (!mbuf)
			break;
		mbufs[taken++] = mbuf;
		bytes += mbuf->pkt_len;
	}
	vn_count(&out->frames, taken);
	return taken;
}

enum vn_kni_queue_state
vn_kni_queue_state(const struct vn_kni *kni, unsigned int queue)
{
	return kni->outbound[queue].state;
}

int
vn_kni_queue_fd(const struct vn_kni *kni, unsigned int queue)
{
	return kni->device.fd[queue];
}

void
vn_kni_drain(struct vn_kni *kni)
{
	kni->device.draining = true;
}
