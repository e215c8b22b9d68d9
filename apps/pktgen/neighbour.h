/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ARP and neighbour discovery on one port. Any receiver may hear a question, so answers pass
 * through a ring to the worker that has the port's first transmit queue.
 */
#ifndef PKTGEN_NEIGHBOUR_H
#define PKTGEN_NEIGHBOUR_H

#include "traffic/stream.h"

/* In the order of the ports. */
struct gateways {
	unsigned int count;
	struct field address[VN_MAX_PORTS];
};

/* What both protocols say. Addresses have "size" bytes. */
struct query {
	bool is_reply;
	size_t size;
	uint8_t sender_mac[RTE_ETHER_ADDR_LEN], target_mac[RTE_ETHER_ADDR_LEN];
	uint8_t sender[16], target[16];
	uint8_t tags[2 * RTE_VLAN_HLEN];
	size_t tags_len;
};

#define QUERY_MAX_LEN 128

/* query.c */
bool query_read(struct query *query, const uint8_t *frame, size_t len);
size_t query_write(const struct query *query, uint8_t *frame);

struct neighbour;
struct pktgen;

bool gateways_parse(struct vn_value *value);

/* Call once the senders exist. */
int neighbours_plan(struct pktgen *pktgen);

/* For the conductor: find each gateway's MAC, and send its port's streams there. */
int neighbours_resolve(struct pktgen *pktgen);

/* Questions answered and answers heard, which are not the traffic that --count expects. */
uint64_t neighbours_heard(const struct pktgen *pktgen);

static inline bool
neighbour_may_want(const uint8_t *frame)
{
	uint16_t type;

	memcpy(&type, frame + 2 * RTE_ETHER_ADDR_LEN, sizeof(type));
	/* Up to 1500 it is a length, and not a type. */
	return type != RTE_BE16(RTE_ETHER_TYPE_IPV4) && rte_be_to_cpu_16(type) > RTE_ETHER_MTU;
}

void neighbour_receive(struct neighbour *neighbour, const uint8_t *frame, size_t len);

#endif
