/* SPDX-License-Identifier: BSD-3-Clause */

/* What the types share whose ports are DPDK's ethdevs. Set-up follows the 82599's rules. */
#ifndef VN_ETHDEV_H
#define VN_ETHDEV_H

#include "drivers.h"
#include "port/port.h"

struct vn_ethdev_queue {
	alignas(RTE_CACHE_LINE_SIZE) uint16_t port;
	uint16_t id;
	_Atomic bool paused;      /* while the device restarts */
	struct vn_waker *waker;   /* of the receive queue */
	_Atomic uint64_t padding; /* bytes that were added to short frames */
};

#define VN_MAX_XSTATS (8 + VN_MAX_QUEUES)
#define VN_RSS_FIELDS (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

#define VN_HOST_REFUSED_MTU "%s: the host has refused an MTU of %u: raise that of the physical port"

/* port->device */
struct vn_ethdev {
	uint16_t id;
	const struct vn_driver *driver;
	bool exists, running, made_promiscuous;
	_Atomic bool needs_reset;
	uint64_t retry_at; /* of a reset that has failed, or 0 */

	/* What a restart makes it forget. */
	struct vn_macs {
		unsigned int count;
		struct rte_ether_addr *mac;
	} own, added, groups;
	struct vn_device_counts {
		uint64_t received, sent, missed, oversize, filtered, rx_errors, tx_errors;
	} counts, carried;

	struct rte_eth_conf conf;
	struct vn_ethdev_queue queues[VN_MAX_QUEUES];

	/* For a type to change after opening. */
	bool can_spread;     /* frames over its queues, by RSS */
	bool loses_counts;   /* so they cannot be set against the program's own */
	bool needs_tx_queue; /* even if the program never sends */
	bool hinted;         /* it has logged advice that it gives once */

	struct vn_shared_queue first_tx; /* for a type whose poll sends on that queue */
	_Atomic uint64_t counters[VN_MAX_COUNTERS];
	uint64_t xstat_ids[VN_MAX_XSTATS]; /* those that the type reads at each poll */
	bool has_xstat_ids;
};

static inline struct vn_ethdev *
vn_ethdev(const struct vn_port *port)
{
	return port->device;
}

/*
 * ethdev.c: opening. The port gets the device of this name, if "create" succeeds or the EAL has
 * made it. In a dry run it gets a placeholder, unless it is a link, which touches nothing.
 */
int vn_ethdev_open(struct vn_port *port, const char *device,
		   int (*create)(struct vn_port *port, const char *device, const char *arguments),
		   const char *arguments);
int vn_ethdev_create_vdev(struct vn_port *port, const char *device, const char *arguments);

/* The first port of a device. */
bool vn_ethdev_find(const char *device, uint16_t *id);

void vn_ethdev_close(struct vn_port *port);

/*
 * start.c. vn_ethdev_start_queues() is the first two, with interrupts if it can have them. These
 * three return 0 or a negative errno, which vn_ethdev_refuse_start() turns into an error.
 */
int vn_ethdev_configure(struct vn_port *port, bool interrupts);
int vn_ethdev_run(struct vn_port *port);
int vn_ethdev_start_queues(struct vn_port *port);
int vn_ethdev_refuse_start(const struct vn_port *port, int error);
int vn_ethdev_set_promiscuous_mode(struct vn_port *port);
void vn_ethdev_stop(struct vn_port *port);

/* The parts of that which a restart repeats. */
int vn_ethdev_tell_mtu(struct vn_port *port, uint32_t mtu);
int vn_ethdev_start_device(struct vn_port *port);

static inline bool
vn_ethdev_spreads(const struct vn_port *port)
{
	return port->queues > 1 && vn_ethdev(port)->can_spread;
}

/* bursts.c */
void vn_ethdev_bind_queues(struct vn_port *port);
uint16_t vn_ethdev_send(void *context, struct rte_mbuf **mbufs, uint16_t count);
uint16_t vn_ethdev_prepare(struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count);

/* interrupts.c */
bool vn_ethdev_wants_interrupts(const struct vn_port *port);
void vn_ethdev_bind_wakers(struct vn_port *port);
bool vn_ethdev_watch(struct vn_waker *waker, int epoll, bool on);

/* restart.c */
int vn_ethdev_set_mtu(struct vn_port *port, uint32_t mtu);
int vn_ethdev_note_reset(uint16_t id, enum rte_eth_event_type event, void *ethdev, void *result);
void vn_ethdev_poll(struct vn_port *port); /* its carrier and counters, after any reset */

/* status.c. Only one thread at a time may poll, since a NIC's counters clear on reading. */
struct rte_eth_link vn_ethdev_link(const struct vn_port *port);
void vn_ethdev_poll_carrier(struct vn_port *port);
void vn_ethdev_poll_counters(struct vn_port *port);
void vn_ethdev_final_counters(struct vn_port *port); /* just before stopping */
void vn_ethdev_carry_counters(struct vn_port *port); /* just after starting again */
uint64_t vn_ethdev_counter(const struct vn_port *port, vn_counter_t counter);

/* Read the same extended statistics at each call. One that the driver lacks is 0. */
void vn_ethdev_read_xstats(struct vn_port *port, const char *const *names, uint64_t *values,
			   unsigned int count);

/* settings.c */
void vn_ethdev_restore_filters(struct vn_port *port);
int vn_ethdev_set_up(struct vn_port *port, bool up);
extern const struct vn_filter_ops vn_ethdev_filters;

/* For a type's table: all that it needs but its name, "open", "start", "stop" and "poll". */
#define VN_ETHDEV_OPS                                                                              \
	.close = vn_ethdev_close, .poll_carrier = vn_ethdev_poll_carrier,                          \
	.counter = vn_ethdev_counter, .prepare = vn_ethdev_prepare, .set_mtu = vn_ethdev_set_mtu,  \
	.set_up = vn_ethdev_set_up, .filters = &vn_ethdev_filters

/* vdev.c: for types that add to the plain virtual device. */
bool vn_vdev_is_of(const char *name, const char *driver);
const char *vn_vdev_absence(const struct vn_port_spec *spec);
int vn_vdev_open(struct vn_port *port);
const char *vn_vdev_arguments(const struct vn_port *port); /* of an open one, from -i or --vdev */
int vn_vdev_start(struct vn_port *port);

#endif
