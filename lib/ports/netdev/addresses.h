/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What has been configured on a port's kernel interface, as JSON, so that a new interface can be
 * given the same: whether it is up, its MAC and MTU if those were changed, its permanent addresses,
 * and its static routes. What a daemon leases or computes is that daemon's to put back.
 */
#ifndef VN_ADDRESSES_H
#define VN_ADDRESSES_H

#include "kni-bridge/netlink.h"
#include "port/port.h"

struct vn_addresses {
	struct vn_netlink netlink;
	const struct vn_port *port;
	int index;
};

/* For an interface that is open. Close it in any case. */
int vn_addresses_open(struct vn_addresses *addresses, const struct vn_port *port);
void vn_addresses_close(struct vn_addresses *addresses);

/* Whether the kernel has told of a change since the last call. */
bool vn_addresses_changed(const struct vn_addresses *addresses);

/* NULL if the interface is gone or in another namespace, or if it changed meanwhile. */
struct json_t *vn_addresses_read(struct vn_addresses *addresses);

/* What cannot be put back is logged, and the rest is done. */
void vn_addresses_restore(struct vn_addresses *addresses, const struct json_t *saved);

#endif
