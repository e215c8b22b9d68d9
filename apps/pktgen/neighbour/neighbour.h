/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ARP and neighbour discovery on one port. Any receiver may hear a question, so answers pass
 * through a ring to the worker that has the port's first transmit queue.
 */
#ifndef PKTGEN_NEIGHBOUR_H
#define PKTGEN_NEIGHBOUR_H

#include "send/sender.h"
#include "traffic/streams.h"

/* In the order of the ports. */
struct gateways {
	unsigned int count;
	struct field address[VN_MAX_DEVICES];
};

struct neighbours {
	struct neighbour *of_port[VN_MAX_DEVICES]; /* all NULL for a replay with no gateway */
	struct vn_group group;
};

bool gateways_parse(struct vn_value *value);

/* Call once the senders exist. */
int neighbours_plan(struct neighbours *neighbours, const struct gateways *gateways,
		    const struct senders *senders, const struct streams *streams,
		    struct vn_stats *stats);

/* For the conductor: find each gateway's MAC, and send its port's streams there. */
int neighbours_resolve(const struct neighbours *neighbours, struct streams *streams);

/* Ask each gateway once more, which keeps our addresses in its table. */
void neighbours_ask(const struct neighbours *neighbours);

/* Send a frame, from any thread. Returns false if there is no room. */
bool neighbour_post(struct neighbour *neighbour, const uint8_t *frame, size_t len);

/* Questions answered and answers heard, which are not the traffic that --count expects. */
uint64_t neighbours_heard(const struct neighbours *neighbours);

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
