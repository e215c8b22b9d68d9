/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Monitors read DPDK's /ethdev/ telemetry, which knows only ethdevs. So a switch's link, and a
 * kernel interface, has a view: an ethdev that tells its state and counters, and moves no frames.
 * It has one only while DPDK has a free slot, and gives it up to a real device.
 */
#ifndef VN_VIEW_H
#define VN_VIEW_H

#include <stdbool.h>

struct eth_dev_ops;
struct vn_port;

struct vn_view {
	struct rte_eth_dev *dev; /* NULL if it has no slot */
	const struct vn_port *port;
};

/* It goes by a driver's name. With "counters", those operations read them from "state". */
void vn_view_open(struct vn_view *view, const struct vn_port *port, const char *driver,
		  const struct eth_dev_ops *counters, void *state);

/* Show the port's queues and MTU. */
void vn_view_start(const struct vn_view *view);
void vn_view_close(struct vn_view *view);

/* Free a slot. Returns false if no view has one. */
bool vn_view_evict(void);

#endif
