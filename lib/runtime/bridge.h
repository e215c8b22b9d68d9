/* SPDX-License-Identifier: BSD-3-Clause */

/* A kernel interface on one of the program's ports: its life, its counters and its sending task. */
#ifndef VN_BRIDGE_H
#define VN_BRIDGE_H

#include "kni-bridge/punt.h"
#include "runtime.h"

#define VN_BRIDGE_TX_OFFLOADS                                                                      \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_TSO |                               \
	 RTE_ETH_TX_OFFLOAD_MULTI_SEGS)

struct vn_bridge_names {
	unsigned int count;
	char name[VN_MAX_PORTS][IFNAMSIZ];
};

struct vn_bridge_options {
	char *backend;
	struct vn_bridge_names names; /* in port order; the rest are vEth<port> */

	/* With these, a relay thread does the I/O. Without, the port's link follows "up" too. */
	const struct vn_punt_rules *punt;
	bool punt_by_ip;
};

struct vn_bridge {
	struct vn_chore chore;
	struct vn_runtime *rt;
	struct vn_port *port;
	const struct vn_bridge_options *options;
	char name[IFNAMSIZ];
	struct vn_bridge *next; /* on the same port; only the first one's settings reach it */

	_Atomic(struct vn_kni *) kni;
	_Atomic(struct vn_punt *) punt;
	pthread_t relay;
	bool relaying;
	struct vn_kni_macs added; /* to the port's filter */
};

/* For tables of options. */
bool vn_parse_bridge_backend(struct vn_value *value); /* char * */
bool vn_parse_bridge_name(struct vn_value *value);    /* struct vn_bridge_names */

/* In "check". */
void vn_bridge_check(struct vn_runtime *rt, const struct vn_bridge_options *options);

/* In "plan": add an interface to the port. A "number" from 0 up goes on the end of its name. */
int vn_bridge_plan(struct vn_runtime *rt, struct vn_port *port,
		   const struct vn_bridge_options *options, int number);

/* In "plan": add a port that is a kernel interface and no more. Its options must have "punt". */
int vn_bridge_plan_host(struct vn_runtime *rt, const struct vn_bridge_options *options);

/* In "open": create every interface. */
int vn_bridges_open(struct vn_runtime *rt);

/* After that: add a task that sends one queue of the kernel's frames on the port. */
int vn_bridge_add_sender(struct vn_bridge *bridge, unsigned int queue, unsigned int slot);

/* In "finish": give the kernel what has been punted, and end the relay threads. */
int vn_bridges_finish(struct vn_runtime *rt);

/* bridge_port.c. The context is the bridge. */
extern const struct vn_kni_handlers vn_bridge_handlers;

/* bridge_counters.c: report the counters of the port's interfaces. */
void vn_bridge_add_counters(struct vn_runtime *rt, const struct vn_port *port);
void vn_bridge_add_drops(const struct vn_port *port, uint64_t *counts);

#endif
