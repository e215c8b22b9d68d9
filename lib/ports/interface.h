/* SPDX-License-Identifier: BSD-3-Clause */

/* Kernel interfaces that a port uses, and that others make and delete. */
#ifndef VN_INTERFACE_H
#define VN_INTERFACE_H

#include <stdbool.h>

#include <linux/virtio_net.h>
#include <net/if.h>

#include "kni-bridge/netlink.h"

#define VN_NAMESPACE_ADVICE                                                                        \
	"run as root, or give a service the drop-in namespaces.conf, as 'man vecnet' shows"

struct vn_interface {
	char name[IF_NAMESIZE];
	int index;
	unsigned int type, flags; /* ARPHRD_* and IFF_* */
	bool carrier;             /* this falls before IFF_RUNNING does */
	bool is_veth;
	uint32_t mtu;
	struct rte_ether_addr mac;
	uint64_t tx_dropped;
};

/* With NULL, it is of the program's own namespace. Returns 0 or a negative errno. */
int vn_interface_read(struct vn_netlink *netlink, const char *name, struct vn_interface *interface);

/* Why no port can use the interface now, or NULL. The text lasts until this thread's next call. */
const char *vn_interface_absence(const char *name);

#endif
