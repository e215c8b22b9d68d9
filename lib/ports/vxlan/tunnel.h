/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a switch needs of a VXLAN port. The port follows the underlay, and has each remote's headers
 * ready. The switch does the rest, since it knows the way to a MAC.
 */
#ifndef VN_TUNNEL_H
#define VN_TUNNEL_H

#include <arpa/inet.h>

#include "packet/vxlan.h"
#include "port/port.h"
#include "underlay.h"

#define VN_MAX_REMOTES 255
#define VN_REMOTE_SERIALS 1024

/* What the port's name and keys say. An IPv4 address is mapped into IPv6. */
struct vn_tunnel_ends {
	uint32_t vni;
	uint64_t udp_port;
	struct in6_addr local;
	struct vn_remote_addresses {
		unsigned int count;
		struct in6_addr address[VN_MAX_REMOTES]; /* sorted, once all are parsed */
	} remotes;
};

struct vn_remote {
	struct in6_addr address;
	struct vn_next_hop hop;
	uint32_t max_frame; /* inside the tunnel */
	uint16_t serial;    /* it keeps this while it is listed, and no other gets it soon after */
	struct vn_vxlan_template template;
};

/* This never changes. A worker may use one until the end of its burst. */
struct vn_tunnel {
	uint32_t vni;
	uint16_t udp_port;
	struct rte_ether_addr mac;
	struct in6_addr local;
	uint8_t places[VN_REMOTE_SERIALS]; /* by serial: one more than the remote's index, or 0 */
	unsigned int count;
	struct vn_remote remotes[]; /* in the order of their addresses */
};

/* The start of port->device. */
struct vn_tunnel_port {
	_Atomic(const struct vn_tunnel *) tunnel;
};

extern vn_counter_t vn_vxlan_oversize, vn_vxlan_unresolved, vn_vxlan_unlisted, vn_vxlan_malformed;

/* By the underlay as it is now. Remotes of "old", if not NULL, keep their serials. Use free(). */
struct vn_tunnel *vn_tunnel_new(const struct vn_tunnel_ends *ends, const struct vn_tunnel *old);
bool vn_tunnel_equal(const struct vn_tunnel *a, const struct vn_tunnel *b);

/* For a port that has its device. */
static inline const struct vn_tunnel *
vn_tunnel_of(const struct vn_port *port)
{
	return atomic_load_explicit(&((const struct vn_tunnel_port *)port->device)->tunnel,
				    memory_order_acquire);
}

/* These two may return NULL. */
static inline const struct vn_remote *
vn_remote_of_serial(const struct vn_tunnel *tunnel, unsigned int serial)
{
	return tunnel->places[serial] ? &tunnel->remotes[tunnel->places[serial] - 1] : NULL;
}

const struct vn_remote *vn_remote_find(const struct vn_tunnel *tunnel,
				       const struct in6_addr *address);

/* A word or two, such as "reachable". */
const char *vn_remote_state(const struct vn_remote *remote);

const char *vn_tunnel_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

/* For qsort(), on struct in6_addr. */
int vn_tunnel_address_compare(const void *a, const void *b);

#endif
