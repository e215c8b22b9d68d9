/* SPDX-License-Identifier: BSD-3-Clause */

/* A program's ports: finding them, setting them up and reading their drivers' counters. */
#ifndef VN_PORT_H
#define VN_PORT_H

#include "queue.h"

/* Powers of two, as the 82599's vector paths need. 2048 frames last 137 us at its line rate. */
#define VN_RX_DESCRIPTORS 2048
#define VN_TX_DESCRIPTORS 1024

/* What a frame may have beside its payload: the header and two VLAN tags. */
#define VN_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN)

struct vn_port {
	struct vn_queue rxq[VN_MAX_QUEUES], txq[VN_MAX_QUEUES];

	char name[sizeof(((struct vn_port_spec *)0)->name)];
	enum vn_port_kind kind;
	bool present;
	bool send_only;      /* it is a mirror's link */
	unsigned int number; /* the one that the user knows */
	uint16_t id;         /* ethdev's */
	unsigned int queues;
	uint32_t mtu, max_mtu; /* the most that it can be raised to while running */
	uint32_t max_frame;    /* the longest that it takes, without the FCS */
	uint32_t extra_mbufs;  /* that the program may hold beside its tasks' bursts */
	uint32_t room;         /* the mbuf size that it needs */
	struct rte_ether_addr mac;
	struct rte_mempool *pool;
	struct rte_mempool
		*zeros; /* if needed: nothing receives into it, and its buffers start as zeros */
	struct rte_eth_conf conf;
	const struct vn_port_spec *rehearsing; /* what it is to be, once the input is known good */
	bool started, made_promiscuous;
	bool needs_zeros;     /* a task asks for this while planning */
	bool has_fixed_speed; /* as a link has with speed= */

	/* Its first kernel interface, if it has any, and what adds their drops to its counts. */
	struct vn_bridge *bridge;
	void (*add_drops)(const struct vn_port *port, uint64_t *counts);

	/* Kept up to date by the control thread. */
	_Atomic bool link_up;
	_Atomic uint32_t link_mbps; /* 0 if unknown */
	_Atomic uint64_t driver_counters[VN_COUNTERS];
	uint64_t kernel_drops;
	bool hinted;
};

/* Whether a full receive ring drops its own frames, in place of holding up the other queues. */
static inline bool
vn_port_drops_by_queue(const struct vn_port *port)
{
	return port->conf.rxmode.mq_mode == RTE_ETH_MQ_RX_RSS;
}

/* AF_PACKET's driver reports 10 Gbit/s whatever the interface. */
static inline bool
vn_port_can_have_speed(const struct vn_port *port)
{
	return port->kind == VN_PORT_VIRTUAL || port->kind == VN_PORT_PCI ||
	       (port->kind == VN_PORT_VECRING && port->has_fixed_speed);
}

/* Drop what a queue has not taken, counted by whether its link is up. */
static inline void
vn_outbox_give_up(struct vn_outbox *outbox, struct vn_queue *txq)
{
	vn_count(&txq->counters[txq->port->link_up ? VN_TX_FULL : VN_TX_LINK_DOWN],
		 vn_outbox_discard(outbox));
}

struct vn_runtime;

/* port_find.c: fill rt->ports with the EAL's and then those of -i. */
int vn_ports_find(struct vn_runtime *rt);

/* A zeroed port with the lowest free number, not yet present. Returns NULL after logging. */
struct vn_port *vn_port_new(struct vn_runtime *rt);

/* Make its device. The spec must last until the port has started. */
int vn_port_probe(struct vn_runtime *rt, struct vn_port *port, const struct vn_port_spec *spec);
void vn_port_publish(struct vn_runtime *rt, struct vn_port *port);

/* By its number or its name. Returns NULL after logging. */
struct vn_port *vn_port_lookup(struct vn_runtime *rt, const char *text);

/*
 * hotplug.c, for commands. "accept" may refuse a planned port, which is then undone. No worker may
 * still use a port that is removed.
 */
int vn_port_add(struct vn_runtime *rt, const struct vn_port_spec *spec,
		int (*accept)(struct vn_port *port, void *context), void *context,
		struct vn_port **result);
void vn_port_remove(struct vn_runtime *rt, struct vn_port *port);

/* port_setup.c. Planning decides the MTU and offloads, and touches nothing. */
int vn_port_plan(const struct vn_runtime *rt, struct vn_port *port);

/* While planning: use those of these offloads that the port has. */
void vn_port_use_offloads(struct vn_port *port, uint64_t rx, uint64_t tx);

uint32_t vn_room_for(uint32_t mtu); /* the mbuf size of a port that sends */
void vn_port_init_queues(const struct vn_runtime *rt, struct vn_port *port);
int vn_port_start(struct vn_runtime *rt, struct vn_port *port);
int vn_port_set_mtu(struct vn_port *port, uint32_t mtu); /* for the control thread */
void vn_port_stop(struct vn_port *port);

/* port_status.c. Only one thread at a time may call these, since NIC counters clear on reading. */
bool vn_port_update_link(struct vn_port *port); /* true if it changed */
void vn_port_update_counters(struct vn_port *port);
void vn_port_final_counters(struct vn_port *port); /* just before stopping */

/* What the workers and the driver have counted. Any thread may ask. */
uint64_t vn_port_counter(const struct vn_port *port, enum vn_counter counter);

/* pool.c: give each port a pool on its node. */
int vn_pools_create(struct vn_runtime *rt);

/* The same for a port that comes later, if the pools have room for it. */
int vn_pool_share(const struct vn_runtime *rt, struct vn_port *port);

/* pcap_port.c. A port of -i writes to /dev/null from "rehearse" until "commit". */
int vn_pcap_ports_check(const struct vn_settings *settings);
void vn_pcap_port_rehearse(struct vn_port *port, const struct vn_port_spec *spec, char *arguments,
			   size_t size);
uint32_t vn_pcap_port_mbufs(const struct rte_eth_dev_info *info);
int vn_pcap_port_check_late(const struct vn_port_spec *spec);
int vn_pcap_port_commit(struct vn_port *port);

/* kernel_port.c */
#define VN_KERNEL_PORT_MAX_MTU 32650
uint32_t vn_kernel_port_room(uint32_t mtu); /* the mbuf size that it needs */
int vn_kernel_port_arguments(struct vn_port *port, const struct vn_runtime *rt, const char *extra,
			     char *arguments, size_t size);
int vn_kernel_port_adopt(struct vn_port *port, bool promiscuous);
void vn_kernel_port_release(struct vn_port *port);
bool vn_kernel_port_has_carrier(const struct vn_port *port);
uint64_t vn_kernel_port_new_drops(const struct vn_port *port);

#endif
