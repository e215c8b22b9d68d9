/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A netdev is a kernel interface that the program makes for one of its ports. This is its life, its
 * counters and its sending task. All of it is for the thread that holds the control lock, or for
 * the main thread before there is a control thread.
 */
#ifndef VN_NETDEV_H
#define VN_NETDEV_H

#include <net/if.h>

#include "kni-bridge/punt.h"
#include "port/port.h"
#include "sched/timer.h"

#define VN_MAX_NETDEVS 64
#define VN_NETDEV_TX_OFFLOADS                                                                      \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_TSO |                               \
	 RTE_ETH_TX_OFFLOAD_MULTI_SEGS)

#define VN_IS_HOST_PORT                                                                            \
	"%s is the interface that --kni makes: give it keys with --port-options %s,KEY"

extern vn_counter_t vn_kni_errors, vn_kni_down, vn_punt_limited, vn_punt_full;

struct vn_netdev_names {
	unsigned int count;
	char name[VN_MAX_DEVICES][IFNAMSIZ];
};

struct vn_netdev_options {
	char *backend;
	struct vn_netdev_names names; /* in port order; the rest are vEth<port> */

	/* With these, a relay thread does the I/O. Without, the port goes up and down with it. */
	const struct vn_punt_rules *punt;
	bool punt_by_ip;
	const char *owner; /* the program's lasting name, for default MACs; or NULL */
};

struct vn_netdev {
	struct vn_port *port;
	const struct vn_netdev_options *options;
	char name[IFNAMSIZ];
	struct vn_netdev *next; /* of the same port; only the first one's settings reach it */

	struct vn_kni *kni; /* NULL until it is open */
	struct vn_punt *punt;
	pthread_t relay;
	bool relaying;
	struct vn_timer timer;
	struct vn_kni_macs added; /* to the port's filter */

	struct vn_source source;
	unsigned int group_count;
	struct vn_group groups[1 + VN_PUNT_MAX_CLASSES];
};

/* The first of each port, by its id. */
extern struct vn_netdev *vn_netdevs[VN_MAX_PORTS];

#define VN_FOREACH_NETDEV(netdev, port)                                                            \
	for (struct vn_netdev *netdev = vn_netdevs[(port)->id]; netdev; netdev = netdev->next)

/* For tables of options. */
bool vn_parse_netdev_backend(struct vn_value *value); /* char * */
bool vn_parse_netdev_name(struct vn_value *value);    /* struct vn_netdev_names */

/* What the back end needs of the EAL. */
bool vn_netdev_needs_physical_addresses(const struct vn_netdev_options *options);
bool vn_netdev_needs_large_heap(const struct vn_netdev_options *options);

/*
 * Plan one for a planned port. Its name is the port's among those of the options, or else vEth and
 * the port's number. A "suffix" from 0 up goes on the end.
 */
int vn_netdev_add(struct vn_port *port, const struct vn_netdev_options *options, int suffix);

/* Create the interfaces of a started port, or of every port. */
int vn_netdev_open(const struct vn_port *port);
int vn_netdevs_open(void);

/* At the end, without the lock: give the kernel what has been punted, and read the last counts. */
void vn_netdevs_flush(void);

/* Delete a port's interfaces, if it has any. No worker may use them. Closing the port does this. */
void vn_netdev_remove(struct vn_port *port);

/* sender.c: add a task that sends one queue of an open interface's frames on its port. */
int vn_netdev_add_sender(struct vn_netdev *netdev, unsigned int queue, unsigned int slot);

/*
 * host.c: add a port that is a kernel interface and no more. Its options must have "punt". The
 * "port" of each mbuf that it is sent must be the id of that frame's input.
 */
int vn_host_port_open(const struct vn_netdev_options *options, const struct vn_schema *schema);

/* settings.c. The context is the netdev. */
extern const struct vn_kni_handlers vn_netdev_handlers;

/* counters.c. A port's first netdev counts for all of them. */
void vn_netdev_add_counters(struct vn_netdev *first);
void vn_netdev_remove_counters(struct vn_netdev *first);

#endif
