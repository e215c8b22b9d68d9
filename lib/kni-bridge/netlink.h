/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading and changing an interface in whichever namespace it is now.
 *
 * A socket or descriptor of a namespace keeps it alive after its deletion, so another namespace is
 * visited only for the length of one sync. Opening a socket there needs CAP_SYS_ADMIN. Without
 * that, requests name the namespace by its ID, which serves for reading all but MAC lists.
 */
#ifndef VN_KNI_NETLINK_H
#define VN_KNI_NETLINK_H

#include <netinet/in.h>
#include <sys/types.h>

#include "kni.h"

#define VN_KNI_MAX_IPS 1024

struct vn_netlink {
	struct mnl_socket *home, *events;
	ino_t home_namespace;
	uint32_t sequence;

	/* During a visit. */
	struct mnl_socket *socket;
	int32_t namespace_id; /* -1 if the socket is in the namespace */
};

struct vn_kni_state {
	char name[IFNAMSIZ];
	int index;
	bool up, carrier, promiscuous, all_multicast;
	unsigned int flags; /* IFF_*, which show a mode only if it was set by hand */
	uint32_t mtu;
	struct rte_ether_addr mac;
	uint64_t tx_dropped;

	struct vn_kni_macs unicast, multicast;
	bool multicast_unknown; /* or too many to list */

	/* These are read only for punting. */
	bool standby[VN_KNI_MAX_MACS]; /* by "unicast": the virtual MAC of a VRRP backup */
	unsigned int ip_count;
	struct in6_addr ips[VN_KNI_MAX_IPS]; /* all of the namespace's; IPv4 in its mapped form */
};

/* Fields left at 0 stay as they are. */
struct vn_link_change {
	unsigned int flags, flags_mask;
	uint32_t mtu, queue_length;
	const struct rte_ether_addr *mac;
	const bool *carrier;
};

/* netlink.c. All return 0 or a negative errno. */
int vn_netlink_open(struct vn_netlink *netlink);
/* In place of that: a socket of this thread's namespace, with no events and no need to visit. */
int vn_netlink_connect(struct vn_netlink *netlink);
void vn_netlink_close(struct vn_netlink *netlink);
int vn_netlink_event_fd(const struct vn_netlink *netlink);
void vn_netlink_clear_events(const struct vn_netlink *netlink);

int vn_netlink_visit(struct vn_netlink *netlink, int namespace);
void vn_netlink_leave(struct vn_netlink *netlink);

struct nlmsghdr;

/* Start a request in "buffer", with a zeroed family header of "size" bytes. */
struct nlmsghdr *vn_netlink_request(const struct vn_netlink *netlink, void *buffer, uint16_t type,
				    uint16_t flags, size_t size);
int vn_netlink_ask(struct vn_netlink *netlink, struct nlmsghdr *request,
		   void (*handle)(const struct nlmsghdr *answer, void *context), void *context);

/* The payload of an attribute of at least "size" bytes, or NULL. */
const void *vn_netlink_attribute(const struct nlmsghdr *answer, size_t header_size, uint16_t type,
				 size_t size);

/* state.c. Reading starts from state->name. */
int vn_link_read(struct vn_netlink *netlink, struct vn_kni_state *state, bool for_punting);
int vn_link_change(struct vn_netlink *netlink, const char *name,
		   const struct vn_link_change *change);
int vn_link_show_speed(const struct vn_netlink *netlink, const char *name, uint32_t mbps);

#endif
