/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * VXLAN in the switch. The table knows that a MAC is behind a tunnel, and a second one, "ends",
 * behind which of its remotes. There a tunnel's id stands for the VLAN, and a remote's serial for
 * the port. Tunnels' frames leave and arrive only by underlay ports, and always in mbufs.
 */
#ifndef L2FWD_TUNNEL_H
#define L2FWD_TUNNEL_H

#include "ports/vxlan/tunnel.h"
#include "state.h"

/* The remote that a MAC was learned from, or NULL. Reads 8 bytes. */
static inline const struct vn_remote *
tunnel_remote_of(const struct vswitch *sw, const struct vn_port *port,
		 const struct vn_tunnel *tunnel, const uint8_t *mac)
{
	const uint64_t entry =
		mac[0] & RTE_ETHER_GROUP_ADDR
			? 0
			: fdb_find(&sw->ends, fdb_vlan_bits(port->id) | fdb_mac_bits(mac)).entry;

	return entry ? vn_remote_of_serial(tunnel, fdb_port(entry)) : NULL;
}

/* decapsulate.c */

/* Frames that have come out of tunnels, each with its tunnel's id. */
struct arrivals {
	unsigned int count;
	union vn_packet packets[VN_MAX_BURST];
	uint16_t ids[VN_MAX_BURST];
};

/* Take the tunnels' frames out of an underlay port's burst. Returns how many others are left. */
unsigned int tunnel_receive(struct switch_task *self, union vn_packet *packets, unsigned int count,
			    struct arrivals *arrivals);

/* encapsulate.c */

/* A tunnel's "burst". The context is its task for this worker. It takes them all. */
uint16_t tunnel_send(void *context, struct rte_mbuf **mbufs, uint16_t count);

/* What in the ports' keys stops a tunnel from sending, with the fix; or NULL. */
const char *tunnel_obstacle(const struct vswitch *sw, const struct vn_tunnel *tunnel);

#endif
