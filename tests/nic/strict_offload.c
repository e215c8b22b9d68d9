/* SPDX-License-Identifier: BSD-3-Clause */

/* Transmit offloads. The NIC trusts what is in the checksum fields, so here that is checked. */
#include <rte_net.h>

#include "packet/packet.h"
#include "strict.h"

uint16_t
strict_prepare(void *queue __rte_unused, struct rte_mbuf **mbufs, uint16_t count)
{
	uint16_t done = 0;

	while (done < count && mbufs[done]->nb_segs <= 40 &&
	       rte_net_intel_cksum_prepare(mbufs[done]) == 0)
		done++;
	return done;
}

static struct vn_headers
headers_of(const struct rte_mbuf *mbuf)
{
	const uint64_t l4 = mbuf->ol_flags & RTE_MBUF_F_TX_L4_MASK;
	struct vn_headers headers = {.l2_len = mbuf->l2_len, .l3_len = mbuf->l3_len};

	if (l4 || (mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG))
		headers.protocol = l4 == RTE_MBUF_F_TX_UDP_CKSUM ? IPPROTO_UDP : IPPROTO_TCP;
	strict_require(
		vn_headers_check(&headers, rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len),
		"an offload needs the right header lengths, in the first segment");
	return headers;
}

void
strict_check_offloads(const struct strict *nic, const struct rte_mbuf *mbuf)
{
	const uint64_t flags = mbuf->ol_flags, enabled = nic->dev->data->dev_conf.txmode.offloads;
	const bool large = flags & RTE_MBUF_F_TX_TCP_SEG;

	strict_require((large ? mbuf->l2_len + mbuf->l3_len + mbuf->l4_len + mbuf->tso_segsz + 0U
			      : mbuf->pkt_len) <= nic->dev->data->mtu + (uint32_t)STRICT_OVERHEAD,
		       "a frame must fit the MTU");
	if (!(flags & RTE_MBUF_F_TX_OFFLOAD_MASK))
		return;

	const struct vn_headers headers = headers_of(mbuf);
	const uint8_t *ip = rte_pktmbuf_mtod_offset(mbuf, const uint8_t *, headers.l2_len);
	const uint16_t pseudo = headers.ipv6 ? rte_ipv6_phdr_cksum((const void *)ip, flags)
					     : rte_ipv4_phdr_cksum((const void *)ip, flags);

	strict_require(!large || (enabled & RTE_ETH_TX_OFFLOAD_TCP_TSO),
		       "TSO must be enabled before use");
	strict_require(flags & (headers.ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4),
		       "an offload needs the flag for the IP version");
	strict_require(!(flags & RTE_MBUF_F_TX_IP_CKSUM) ||
			       ((const struct rte_ipv4_hdr *)ip)->hdr_checksum == 0,
		       "an offloaded IP checksum starts at 0");
	strict_require(headers.protocol == 0 ||
			       memcmp(ip + headers.l3_len + vn_checksum_offset(&headers), &pseudo,
				      sizeof(pseudo)) == 0,
		       "an offloaded checksum starts as rte_eth_tx_prepare() leaves it");
}

static void
emit(struct strict *nic, const uint8_t *frame, uint32_t len)
{
	const struct pcap_pkthdr header = {.caplen = len, .len = len};

	if (nic->dumper)
		pcap_dump((u_char *)nic->dumper, &header, frame);
	nic->stats.opackets++;
	nic->stats.obytes += len;
}

static void
emit_segments(struct strict *nic, const struct vn_headers *headers, const uint8_t *frame,
	      uint32_t len, uint32_t size)
{
	const uint32_t header_len = vn_headers_len(headers), payload = len - header_len;
	uint8_t segment[UINT16_MAX];

	for (uint32_t done = 0; done < payload; done += size) {
		const uint32_t part = RTE_MIN(size, payload - done);

		memcpy(mempcpy(segment, frame, header_len), frame + header_len + done, part);
		vn_l4_checksum_start(headers, segment);
		vn_tcp_segment(headers, segment, part, done / size, size, done + part == payload);
		emit(nic, segment, header_len + part);
	}
}

void
strict_put_on_wire(struct strict *nic, const struct rte_mbuf *mbuf)
{
	uint8_t frame[UINT16_MAX];

	memmove(frame, rte_pktmbuf_read(mbuf, 0, mbuf->pkt_len, frame), mbuf->pkt_len);
	if (mbuf->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK) {
		const struct vn_headers headers = headers_of(mbuf);

		if (mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG) {
			emit_segments(nic, &headers, frame, mbuf->pkt_len, mbuf->tso_segsz);
			return;
		}
		if (mbuf->ol_flags & RTE_MBUF_F_TX_IP_CKSUM)
			vn_ip_checksum(&headers, frame);
		if (headers.protocol != 0)
			vn_l4_checksum(&headers, frame);
	}
	emit(nic, frame, mbuf->pkt_len);
}
