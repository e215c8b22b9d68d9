/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port type is this table. The rest of a program knows a port only through it, and asks what a
 * port can do, never what it is. docs/architecture.md shows how to add one.
 *
 * A port's life is parse, validate, open, start, stop and close. Nothing that the user could see is
 * changed before "start". Operations that return an int give 0 or an error that they have raised,
 * unless they say otherwise. Only "open" and "start" are required.
 */
#ifndef VN_PORT_TYPE_H
#define VN_PORT_TYPE_H

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "spec.h"
#include "stats/counters.h"

struct json_t;
struct vn_port;
struct vn_queue;

/* The addresses that a port receives. Each returns 0 or a negative errno, and raises nothing. */
struct vn_filter_ops {
	int (*set_mac)(struct vn_port *port, const struct rte_ether_addr *mac);
	int (*add_mac)(struct vn_port *port, const struct rte_ether_addr *mac);
	int (*remove_mac)(struct vn_port *port, const struct rte_ether_addr *mac);
	int (*set_multicast)(struct vn_port *port, const struct rte_ether_addr *macs,
			     unsigned int count);
	int (*set_promiscuous)(struct vn_port *port, bool on);
	int (*set_all_multicast)(struct vn_port *port, bool on);
};

struct vn_port_traits {
	bool absent;            /* it stands for a device that the port is waiting for */
	bool lossless;          /* while it is not read, its sender waits */
	bool on_a_wire;         /* its sender never waits, and its ring is short */
	bool keeps_hosts;       /* its hosts can be nowhere else, even while it has no carrier */
	bool local;             /* it leads to this machine's own network stack */
	bool has_two_ends;      /* so one program may have two ports of the same name */
	bool needs_dma;         /* and so hugepages, and the EAL's PCI bus */
	bool software_offloads; /* they are done in a copy that it makes anyway; so are chains */
	bool gives_unfinished;  /* frames, if the program accepts them; see packet/unfinished.h */
	bool tells_origins;     /* it marks mirrored frames as rte_pmd_vecring.h says */
	bool logical;           /* its frames come and go by other ports, so no task polls it */
	bool is_bond, is_tunnel;
	bool always_waits; /* for its device, however it was named */
	bool logs_carrier; /* itself, or has none worth a line */
};

struct vn_port_type {
	struct vn_port_traits traits;
	const char *driver;       /* the DPDK driver whose ports it adopts from the EAL, or NULL */
	const char *speed_advice; /* how to give such a port a speed, or NULL */

	/* Where users write TYPE:NAME: the first part, and the keys that fill spec->settings. */
	const char *prefix;
	const struct vn_option *keys;
	size_t settings_size;

	/* For any other: whether a port of this name is of this type. NULL for one that users
	 * cannot name. */
	bool (*claims)(const char *name);

	/* Whether this is another way to write a port's name. */
	bool (*has_name)(const struct vn_port_spec *spec, const char *name);

	/* Check spec->arguments. It may rewrite them, the name and the device. */
	int (*parse)(struct vn_port_spec *spec);

	/* Check the spec against vn_port_policy and the machine. "late" is for a running program.
	 */
	int (*validate)(const struct vn_port_spec *spec, bool late);

	/* For vn_spec_absence(). A switch asks ten times a second, so it must be quick. */
	const char *(*absence)(const struct vn_port_spec *spec);

	/*
	 * The device arguments that can change in place, ending with NULL; whether two specs differ
	 * in no others; and taking port->spec's arguments and label, and port->peer_mac, as they
	 * are now.
	 */
	const char *const *live_arguments;
	bool (*shares_device)(const struct vn_port_spec *a, const struct vn_port_spec *b);
	void (*reconfigure)(struct vn_port *port);

	/* Make the device, and fill in port->limits and port->mac. If it fails, "close" follows. */
	int (*open)(struct vn_port *port);

	/* The input is known to be good: create any file. All ports do this before any starts. */
	int (*commit)(struct vn_port *port);

	/*
	 * Start it as planned, and set the "burst", "context", "waker" and any "frame_ops" of its
	 * first port->rx_queues and port->tx_queues queues. If it fails, "stop" follows.
	 */
	int (*start)(struct vn_port *port);

	/* Just before it stops for good: what would outlast the program is to go with it. */
	void (*remove)(struct vn_port *port, bool only_if_new);

	/* Stop it, and count what it still held. No worker uses it any more. */
	void (*stop)(struct vn_port *port);
	void (*close)(struct vn_port *port);

	/* Ten times a second: bring port->carrier, port->mbps and its counters up to date. */
	void (*poll)(struct vn_port *port);

	/* The first of those alone, which a bond asks far more often. */
	void (*poll_carrier)(struct vn_port *port);

	/* What it has counted where no worker could see. Any thread may ask. */
	uint64_t (*counter)(const struct vn_port *port, vn_counter_t counter);

	/* Add to the port's object in the answers to vecnet-ctl. */
	void (*describe)(const struct vn_port *port, struct json_t *object);

	/* For a worker. It replaces receiving once the program is stopping; see vn_queue_drain().
	 */
	uint16_t (*drain)(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted);

	/* For a worker, where a queue's burst drops what is over the MTU: the same without that. */
	uint16_t (*receive_any)(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted);

	/* For a worker. As rte_eth_tx_prepare(). */
	uint16_t (*prepare)(struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count);

	/* While it runs. These return 0 or a negative errno, and raise nothing. */
	int (*set_mtu)(struct vn_port *port, uint32_t mtu);
	int (*set_up)(struct vn_port *port, bool up);
	const struct vn_filter_ops *filters;
};

#endif
