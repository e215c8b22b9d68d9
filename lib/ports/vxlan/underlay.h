/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The tunnels' underlay is the switch's kernel interface. The kernel keeps its addresses, routes
 * and neighbours, and this asks for them. IPv4 addresses are in their mapped form.
 */
#ifndef VN_UNDERLAY_H
#define VN_UNDERLAY_H

#include <netinet/in.h>
#include <stdbool.h>

#include <rte_ether.h>

/* Returns a number that changes when an answer below may have, and at least once a second. */
uint64_t vn_underlay_refresh(void);

/* The interface's name and MAC. The first is NULL while there is none. */
const char *vn_underlay_name(void);
struct rte_ether_addr vn_underlay_mac(void);

bool vn_underlay_has(const struct in6_addr *address);

enum vn_reach {
	VN_REACHABLE,
	VN_NO_ROUTE,
	VN_ROUTED_ELSEWHERE, /* by another interface */
	VN_NO_NEIGHBOUR,
};

struct vn_next_hop {
	enum vn_reach reach;
	uint32_t mtu;
	struct rte_ether_addr mac;
};

/* This also has the kernel find the neighbour, or confirm it, as its own traffic would. */
struct vn_next_hop vn_underlay_resolve(const struct in6_addr *local, const struct in6_addr *remote);

#endif
