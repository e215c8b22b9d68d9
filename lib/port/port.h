/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ports, and the table of them. Except where it says otherwise, all of this is for the thread that
 * holds the control lock, or for the main thread before there is a control thread.
 */
#ifndef VN_PORT_H
#define VN_PORT_H

#include <inttypes.h>

#include <rte_ethdev.h>

#include "policy.h"
#include "queue.h"
#include "stats/stats.h"
#include "type.h"

/* Powers of two, as the 82599's vector paths need. 2048 frames last 137 us at its line rate. */
#define VN_RX_DESCRIPTORS 2048
#define VN_TX_DESCRIPTORS 1024

/* What a frame may have beside its payload: the header and two VLAN tags. */
#define VN_TWO_TAGS (2 * RTE_VLAN_HLEN)
#define VN_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + VN_TWO_TAGS)

/* What a port can do. Its type fills this in as it opens it. */
struct vn_port_limits {
	unsigned int rx_queues, tx_queues;
	unsigned int worker_queues; /* the most that are worth having for the workers' sake, or 0 */
	uint32_t mtu;
	uint32_t host_mtu; /* the default, where a kernel interface shares the port; or 0 */
	uint32_t tag_room; /* what its own MTU needs in addition, for frames with two tags */
	uint64_t rx_offloads, tx_offloads; /* RTE_ETH_RX_OFFLOAD_* and RTE_ETH_TX_OFFLOAD_* */
	uint16_t segments;                 /* of one chain for TSO, or 0 */
	uint16_t step;                     /* a receive burst must be a multiple of this, or 0 */
	bool queues_power_of_2;
	bool one_rx_queue; /* in a switch, however many it has to send on */
	bool has_rings;    /* of mbufs, for each queue */
	bool has_speed;    /* so port->mbps is a line rate */
	bool one_tag;      /* past its MTU it sends one 802.1Q tag, and no more */
};

struct vn_port {
	uint16_t id;         /* its place in vn_ports, for as long as it exists */
	unsigned int number; /* the one that the user knows */
	struct vn_port_spec *spec;
	const char *name;
	char title[VN_MAX_LABEL + VN_MAX_PORT_NAME + 3]; /* its label and name, for messages */
	bool disabled;
	bool in_underlay; /* a switch sends its tunnels' frames by it, or by its bond */

	/* While it waits for its device: why, and when to try again after an error. */
	char absence[256], logged_absence[256];
	uint64_t retry_at;

	struct vn_stats stats;
	struct vn_source source;
	struct vn_group offload;
	uint64_t segmented, segments; /* by earlier devices */
	struct vn_snapshot shown;     /* at the last display of rates */

	/* All from here on comes and goes with its device. */
	struct vn_queue *rxq, *txq;
	_Atomic bool carrier;  /* any thread may read these two */
	_Atomic uint32_t mbps; /* 0 if unknown */

	const struct vn_port_type *type;
	void *device; /* the type's own */
	struct vn_port_limits limits;
	struct rte_ether_addr mac;
	int node;                      /* NUMA */
	uint16_t link_type;            /* as capture files number it */
	_Atomic bool takes_unfinished; /* frames; any thread may read this */

	/* The plan. A type that sets "room" as it opens has set "mtu" and "max_frame" too. */
	unsigned int queues;               /* as users are told */
	unsigned int rx_queues, tx_queues; /* of the device */
	unsigned int senders;              /* entries of "txq", which may share those */
	uint32_t mtu, max_mtu;             /* the most that it can be raised to while running */
	uint32_t max_frame;                /* the longest that it takes, without the FCS */
	uint32_t room;                     /* the mbuf size that it needs */
	uint32_t extra_mbufs;              /* that are held for it beside its rings and bursts */
	uint64_t rx_offloads, tx_offloads;

	/* What the program may ask for before the port starts. A type that cannot ignores it. */
	bool send_only;      /* only before it is planned */
	const char *made_by; /* the option that has made it, if no command may remove it */
	bool needs_zeros; /* a pool whose buffers start as zeros, and that nothing receives into */
	bool follows_interface;  /* a kernel interface will set its filters */
	bool accepts_unfinished; /* checksums and large frames */
	bool accepts_origins;
	struct rte_ether_addr peer_mac; /* for a peer that has none of its own; zeros for none */

	/* Removes what the program has attached to it, as it closes; or NULL. */
	void (*detach)(struct vn_port *port);

	struct rte_mempool *pool, *zeros;
	bool started;
	bool lost; /* the device has gone for good, though another may have its name */
	LIST_ENTRY(vn_port) polled;
};

/* By id. Ids below the count are in use, unless a port has been removed. */
extern struct vn_port *vn_ports[VN_MAX_PORTS];
extern unsigned int vn_port_count;

static inline struct vn_port *
vn_port_from(unsigned int id)
{
	while (id < vn_port_count && !vn_ports[id])
		id++;
	return id < vn_port_count ? vn_ports[id] : NULL;
}

#define VN_FOREACH_PORT(port)                                                                      \
	for (struct vn_port *port = vn_port_from(0); port; port = vn_port_from(port->id + 1))

/* table.c */

#define VN_TOO_MANY_PORTS                                                                          \
	"%s: too many ports: use at most %d, counting any kernel interface and mirror"

static inline bool
vn_port_waits(const struct vn_port *port)
{
	return port->type->traits.absent;
}

/*
 * Make a port that waits, and has the spec from then on. It gets this number if that is free, or
 * else the policy's choice, or else the lowest.
 */
int vn_port_make(struct vn_port **result, struct vn_port_spec *spec, int number);

/* It goes on waiting if it may, and its device is missing. After an error, close the device. */
int vn_port_open_device(struct vn_port *port);

/* Stop it if need be, and have it wait. Its counts stay. */
void vn_port_close_device(struct vn_port *port);

/*
 * Make a port and open its device. After an error it is still there to be closed, unless the result
 * is NULL and the spec has been freed.
 */
int vn_port_open(struct vn_port **result, struct vn_port_spec *spec, int number);

/* Stop it if need be, and free it. */
void vn_port_close(struct vn_port *port);

int vn_port_commit(struct vn_port *port);
int vn_port_start(struct vn_port *port);
void vn_port_stop(struct vn_port *port);

/* The port's last spec stays the caller's. */
void vn_port_take_spec(struct vn_port *port, struct vn_port_spec *spec);

/* Follow a spec that shares the last one's device. */
void vn_port_reconfigure(struct vn_port *port);

/* A disabled port has no carrier, and its far end none either if its type can do that. */
void vn_port_disable(struct vn_port *port, bool disabled);

/* Or NULL. */
struct vn_port *vn_port_of_identity(const char *identity);

/* Poll a started port if its type needs that, or all such ports, and log changes of carrier. */
void vn_port_poll(struct vn_port *port);
void vn_port_poll_carrier(struct vn_port *port);
void vn_ports_poll(void);

/* What the workers and the type have counted since the port was opened. Any thread may ask. */
uint64_t vn_port_counter(const struct vn_port *port, vn_counter_t counter);
uint64_t vn_ports_total(vn_counter_t counter);

/* names.c */

/* By its number, or else its name, or else its label. */
int vn_port_lookup(const char *text, struct vn_port **result);
int vn_specs_lookup(const struct vn_specs *specs, const char *text, unsigned int *index);

void vn_specs_of_ports(struct vn_specs *specs);

/* plan.c */

/* Decide the queues, the MTU and the offloads. This touches no device. */
int vn_port_plan(struct vn_port *port);

/* For a logical port, as it opens. The ports that carry its frames judge their length. */
void vn_port_plan_logical(struct vn_port *port);

/* After that: use those of these offloads that the port has. */
void vn_port_use_offloads(struct vn_port *port, uint64_t rx, uint64_t tx);

/* While it runs. Returns 0 or a negative errno, and raises nothing. */
int vn_port_set_mtu(struct vn_port *port, uint32_t mtu);

/* Its device's own MTU has changed: follow that, as far as --mtu and the mbufs allow. */
void vn_port_follow_mtu(struct vn_port *port, uint32_t mtu);

/* How many queues a port is to have if it can. */
unsigned int vn_queues_wanted(void);

/* The mbuf size of a port that sends. */
uint32_t vn_room_for(uint32_t mtu);

/* The most that --mtu may be for it. */
uint32_t vn_port_largest_mtu(const struct vn_port *port);

/* Give a task the queues that it waits for, before it is polled. Either may be NULL. */
static inline void
vn_task_bind(struct vn_task *task, struct vn_queue *rxq, struct vn_queue *txq)
{
	task->input = rxq ? &rxq->waker : NULL;
	task->output = txq ? &txq->waker : NULL;
	task->urgent = rxq && rxq->port->type->traits.on_a_wire;
	if (rxq)
		rxq->waker.task = task;
	if (txq)
		txq->waker.task = task;
}

/* A bond's members receive for an address that is none of theirs. */
static inline bool
vn_port_is_promiscuous(const struct vn_port *port)
{
	return vn_port_policy.promiscuous || port->spec->bond;
}

/* The reason to drop what a queue has not taken. */
static inline vn_counter_t
vn_refusal(const struct vn_queue *txq)
{
	return txq->port->carrier ? vn_tx_full : vn_tx_link_down;
}

static inline void
vn_tx_buffer_give_up(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	vn_drop(txq, vn_refusal(txq), buffer->mbufs + buffer->first, buffer->count);
	buffer->count = buffer->segment = 0;
}

/* As rte_eth_tx_prepare(). */
static inline uint16_t
vn_prepare(struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count)
{
	return txq->port->type->prepare ? txq->port->type->prepare(txq, mbufs, count) : count;
}

#endif
