/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The switch. A task takes a burst from one receive queue, sorts it into a transmit buffer for each
 * output, and sends those on its own worker's transmit queues. Workers share only the table.
 *
 *   forward.c    a frame's VLAN, and the way to a known host
 *   learn.c      new sources, and those that are refused
 *   deliver.c    changing tags, and flooding
 *   output.c     sending, and push-back
 *   member.c     ports joining and leaving
 *   move.c       a link changing workers
 *   table.c      ageing and flushing
 *   listing.c    the answer to "fdb show"
 *   switch.c     setting it up, and its commands
 */
#ifndef L2FWD_SWITCH_STATE_H
#define L2FWD_SWITCH_STATE_H

#include "fdb.h"
#include "port_keys.h"
#include "set.h"
#include "tag.h"

static_assert(VN_MAX_PORTS <= FDB_PORTS, "a port fits an entry");

#define NO_PORT VN_MAX_PORTS

/* With --push-back, this many inputs of a worker can wait for full outputs while the rest go on. */
#define MAX_BATCHES 32

enum switch_counter {
	SWITCH_FORWARDED,
	SWITCH_FLOODED,
	SWITCH_LEARNED,
	SWITCH_MOVED,
	SWITCH_NOT_LEARNED,
	SWITCH_COUNTERS,
};

struct member {
	struct vn_port *port;
	const struct port_keys *keys;
	uint16_t untagged; /* its VLAN, or NO_VLAN */
	uint32_t max_macs;
	bool joined, had_carrier;
	struct vn_group group;
	struct switch_task *tasks[VN_MAX_QUEUES]; /* by receive queue */
};

/* One burst, sorted by output. A task borrows one from its worker, and keeps it while any is
 * unsent. */
struct batch {
	struct batch *next;         /* among the free ones */
	struct switch_task *holder; /* or NULL */
	char *buffers;              /* for each port, a struct vn_tx_buffer cut to the burst */
	bool in_place;              /* its frames are in no mbufs yet */
	bool flooded;               /* so its outputs may share frames */
	unsigned int count;
	uint16_t outputs[VN_MAX_PORTS]; /* those whose buffers have frames */
};

struct switch_worker {
	alignas(RTE_CACHE_LINE_SIZE) struct batch *free;
	struct output {
		struct vn_queue *txq;
		uint64_t full_since; /* 0 unless it has refused frames, and taken none since */

		/* For move.c: frames sent before a wait, and frames read as of a time. */
		uint64_t mark, read_at;
		int64_t read;
	} outputs[VN_MAX_PORTS];
	struct batch batches[MAX_BATCHES];

	/* The burst that is being read in place, and after it each frame's second form. */
	struct vn_frame frames[2 * VN_MAX_BURST];
	union vn_packet packets[VN_MAX_BURST]; /* these always point to the first forms */
};

/* For a frame that leaves both tagged and untagged. */
static inline struct vn_frame *
second_form(struct vn_frame *frame)
{
	return frame + VN_MAX_BURST;
}

struct vswitch {
	struct fdb fdb;

	alignas(RTE_CACHE_LINE_SIZE) size_t buffer_size;
	uint64_t push_back;
	uint16_t mbuf_burst;
	unsigned int host;          /* the kernel's port, or NO_PORT */
	_Atomic unsigned int words; /* of a set, that have ever had a port */
	struct switch_worker *workers;

	/* A port is among the uplinks, if it is one, for as long as it is present or in any VLAN.
	 */
	struct port_set present, uplinks;

	/* The ports of each VLAN, by whether its frames leave them tagged. */
	struct port_set vlans[VLAN_COUNT][2];

	struct member *members[VN_MAX_PORTS];
	struct port_set flushed_when_down;
};

struct switch_task {
	struct vn_task task;
	struct vswitch *sw;
	struct switch_worker *worker;
	const struct member *input;
	const struct port_set *barred; /* outputs, beside the input itself */
	unsigned int id;               /* of the input */
	struct batch *batch;           /* NULL between bursts, unless it waits for an output */
	_Atomic uint64_t counters[SWITCH_COUNTERS];
	uint64_t sent_to[SET_WORDS]; /* a bit for each output, since it last tried to move */
};

#endif
