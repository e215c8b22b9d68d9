/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_ip.h>
#include <rte_udp.h>

#include "pktgen.h"

/* RFC 2544 sets 198.18.0.0/15 aside for benchmarks, and port 9 discards. */
#define SOURCE_ADDRESS RTE_IPV4(198U, 18, 0, 1)
#define DESTINATION_ADDRESS RTE_IPV4(198U, 19, 0, 1)
#define SOURCE_PORT 49152
#define DESTINATION_PORT 9

void
udp_build(struct pktgen *pktgen, const struct vn_port *port)
{
	const uint32_t len = pktgen->size - RTE_ETHER_CRC_LEN, ip_len = len - RTE_ETHER_HDR_LEN;
	struct rte_ether_hdr ethernet = {
		.dst_addr = {{0x02, 0, 0, 0, 0, 0}},
		.src_addr = port->mac,
		.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
	};
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(ip_len),
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = 64,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = RTE_BE32(SOURCE_ADDRESS),
		.dst_addr = RTE_BE32(DESTINATION_ADDRESS),
	};
	struct rte_udp_hdr udp = {
		.src_port = RTE_BE16(SOURCE_PORT),
		.dst_port = RTE_BE16(DESTINATION_PORT),
		.dgram_len = rte_cpu_to_be_16(ip_len - sizeof(ip)),
	};
	uint8_t *at_ip = pktgen->udp_bytes + sizeof(ethernet), *at_udp = at_ip + sizeof(ip);

	if (pktgen->source.given)
		memcpy(&ethernet.src_addr, pktgen->source.bytes, RTE_ETHER_ADDR_LEN);
	if (pktgen->destination.given)
		memcpy(&ethernet.dst_addr, pktgen->destination.bytes, RTE_ETHER_ADDR_LEN);
	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	memcpy(at_udp, &udp, sizeof(udp));
	udp.dgram_cksum = rte_ipv4_udptcp_cksum(&ip, at_udp);

	memcpy(pktgen->udp_bytes, &ethernet, sizeof(ethernet));
	memcpy(at_ip, &ip, sizeof(ip));
	memcpy(at_udp, &udp, sizeof(udp));
	pktgen->udp = (struct frame){.data = pktgen->udp_bytes, .len = len};
}
