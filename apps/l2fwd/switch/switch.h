/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Switch mode. A task takes a burst from one receive queue, sorts it into an outbox for each
 * output, and sends those on its own worker's transmit queues. Workers share only the table. Sets
 * of ports are masks of their places in rt->ports.
 *
 *   forward.c    the data path
 *   member.c     ports joining and leaving
 *   table.c      ageing, flushing and listing
 *   commands.c   what vecnet-ctl can ask
 */
#ifndef L2FWD_SWITCH_H
#define L2FWD_SWITCH_H

#include "fdb.h"
#include "l2fwd.h"

static_assert(VN_MAX_PORTS <= FDB_PORTS, "a port fits an entry, and a set of them a word");

#define FOREACH_IN_SET(index, set)                                                                 \
	for (uint32_t index, rest_ = (set); rest_ && (index = __builtin_ctz(rest_), true);         \
	     rest_ &= rest_ - 1)

enum switch_counter {
	SWITCH_FORWARDED,
	SWITCH_FLOODED,
	SWITCH_LEARNED,
	SWITCH_MOVED,
	SWITCH_NOT_LEARNED,
	SWITCH_COUNTERS,
};

/* The ports of one VLAN, by whether its frames leave them tagged. */
struct vlan_ports {
	_Atomic uint32_t set[2];
};

struct member {
	struct vn_port *port;
	struct port_keys keys;
	uint16_t untagged; /* its VLAN, or NO_VLAN */
	uint32_t max_macs;
	bool was_up;
	struct vn_queue *txq[VN_MAX_QUEUES];      /* by worker */
	struct switch_task *tasks[VN_MAX_QUEUES]; /* by receive queue */
};

struct vswitch {
	struct fdb fdb;
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint32_t present, uplinks;
	uint32_t host; /* the kernel's port, or none */
	struct vlan_ports vlans[VLAN_COUNT];
	struct member members[VN_MAX_PORTS];

	struct vn_runtime *rt;
	const struct l2fwd *l2fwd;
	unsigned int workers;
	struct vn_chore chore;
	uint64_t next_sweep;
	_Atomic uint64_t aged;
};

struct switch_task {
	struct vn_task task;
	struct vswitch *sw;
	const struct member *input;
	unsigned int index; /* of the input */
	uint16_t burst;
	bool draining;

	uint32_t waiting; /* outputs whose outboxes have frames */
	uint32_t stalled; /* outputs that are not worth waiting for */
	uint64_t push_back, give_up_at;
	_Atomic uint64_t counters[SWITCH_COUNTERS];
	struct vn_outbox outboxes[VN_MAX_PORTS];
};

/* forward.c: the tasks of a device's queue and of the kernel's port. */
enum vn_task_state switch_poll_device(struct vn_task *task);
enum vn_task_state switch_poll_host(struct vn_task *task);

/* Drop, and count, what the task holds for these outputs. For its own worker. */
void switch_give_up(struct switch_task *self, uint32_t outputs);

/* member.c. Preparing checks and allocates; if it succeeds, either join or cancel. */
int member_prepare(struct vswitch *sw, struct vn_port *port, const struct port_keys *keys);
void member_cancel(struct member *member);
void member_join(struct vswitch *sw, struct member *member, bool running);
void member_leave(struct vswitch *sw, struct member *member);
void member_describe(const struct vswitch *sw, const struct member *member, struct json_t *object);

/* table.c */
struct table_filter {
	uint32_t ports;
	uint16_t vlan; /* NO_VLAN for any */
};

static inline bool
table_filter_passes(struct table_filter filter, uint64_t entry)
{
	return (filter.ports >> fdb_port(entry) & 1) &&
	       (filter.vlan == NO_VLAN || filter.vlan == fdb_vlan(entry));
}

int table_plan(struct vswitch *sw);
uint32_t table_flush(struct vswitch *sw, struct table_filter filter, bool static_too);

/* listing.c */
int table_list(const struct vswitch *sw, struct table_filter filter,
	       const struct vn_request *request);

/* switch.c */
extern struct vswitch the_switch;

#endif
