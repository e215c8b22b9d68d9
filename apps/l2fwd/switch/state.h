/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The switch. A task takes a burst from one receive queue, sorts it into a transmit buffer for each
 * output, and sends those on its own worker's transmit queues. Workers share only the table.
 *
 *   ingress.c    a tenant's limits and checks, and xconnect=
 *   forward.c    a frame's VLAN, and the way to a known host
 *   learn.c      new sources, and those that are refused
 *   deliver.c    changing tags, and flooding
 *   output.c     sending, and push-back
 *   bond.c       a bond's frames going to its members
 *   encapsulate.c, decapsulate.c   tunnels
 *   rules.c      what the ports' keys come to
 *   member.c     ports joining and leaving
 *   update.c     putting their keys into effect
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
#include "tenant/claims.h"
#include "tenant/policer.h"

static_assert(VN_MAX_PORTS <= FDB_PORTS, "a port fits an entry");

#define NO_PORT VN_MAX_PORTS

/* With --push-back, this many inputs of a worker can wait for full outputs while the rest go on. */
#define MAX_BATCHES 32

#define MAX_TAPS 8

/* Uplinks never forward to each other, nor do isolated ports, nor a tunnel and the last two kinds.
 */
enum {
	KIND_UPLINK = 1,
	KIND_ISOLATED = 2,
	KIND_UNDERLAY = 4,
	KIND_TUNNEL = 8,
	KIND_SETS = 16,
};

enum switch_counter {
	SWITCH_FORWARDED,
	SWITCH_FLOODED,
	SWITCH_LEARNED,
	SWITCH_MOVED,
	SWITCH_NOT_LEARNED,
	SWITCH_ENCAPSULATED, /* these two are a tunnel's */
	SWITCH_REPLICATED,
	SWITCH_COUNTERS,
};

/* A port's keys, as the workers need them. They never change while a worker may read them. */
struct rules {
	const struct port_keys *keys;  /* NULL until the port has joined */
	const struct port_set *barred; /* outputs, beside the input itself */
	uint64_t serial;               /* no other rules have had it */
	uint32_t max_macs;
	uint16_t untagged; /* its VLAN, or NO_VLAN */
	uint16_t wire;     /* the other port of its xconnect=, or NO_PORT */
	uint8_t kinds;
	bool in_service, wired;
	bool screened;      /* its bursts go through ingress.c */
	bool checks_frames; /* which looks at each frame */
	bool reads_deep;    /* and past its head */
	bool relays;        /* its frames may be a bond's or a tunnel's */
	bool needs_mbufs;
	struct vn_bond_member *in_bond; /* or NULL */
	struct policer rate, flood_rate;
	struct vlan_set tagged; /* the VLANs that it takes with a tag */
};

#define NO_RULES ((struct rules){.untagged = NO_VLAN, .wire = NO_PORT})

/* It lasts as long as its port, and its tasks as long as the port's device. */
struct member {
	struct vn_port *port;
	_Atomic(const struct rules *) rules; /* one of the slots */
	struct rules slots[2];
	uint64_t since; /* when it was made, from 1970 */
	bool had_carrier;
	struct vn_group group, tunnel_group;
	uint64_t carried[SWITCH_COUNTERS]; /* from earlier devices */

	/* By receive queue. A bond or a tunnel has one for each worker, which other tasks call. */
	struct switch_task *tasks[RTE_MAX_LCORE];

	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t due, flood_due; /* for its policers */
};

/* One burst, sorted by output. A task borrows one from its worker, and keeps it while any is
 * unsent. */
struct batch {
	struct batch *next;         /* among the free ones */
	struct switch_task *holder; /* or NULL */
	char *buffers;              /* for each port, a struct vn_tx_buffer cut to the burst */
	bool in_place;              /* its frames are in no mbufs yet */
	bool unfinished;            /* some of them are */
	bool flooded;               /* so its outputs may share frames */
	uint16_t noted;             /* how many notes it has; 0 unless it is observed */
	struct note *notes;
	uint64_t time; /* at which an observed burst came */
	unsigned int count;
	uint16_t outputs[VN_MAX_PORTS]; /* those whose buffers have frames */
};

struct switch_worker {
	alignas(RTE_CACHE_LINE_SIZE) struct batch *free;
	struct output {
		struct vn_queue *txq;
		const struct vn_bond *bond; /* or NULL */
		uint64_t full_since; /* 0 unless it has refused frames, and taken none since */

		/* For move.c: frames sent before a wait, and frames read as of a time. */
		uint64_t mark, read_at;
		int64_t read;
	} outputs[VN_MAX_PORTS];
	struct batch batches[MAX_BATCHES];

	/* The burst that is being read in place, and after it each frame's second form. */
	struct vn_frame frames[2 * VN_MAX_BURST];
	union vn_packet packets[VN_MAX_BURST]; /* these always point to the first forms */
	uint8_t *copies; /* room for the whole burst, for checks that read past the heads */
};

/* For a frame that leaves both tagged and untagged. */
static inline struct vn_frame *
second_form(struct vn_frame *frame)
{
	return frame + VN_MAX_BURST;
}

struct vswitch {
	struct fdb fdb, ends; /* for the second, see tunnel.h */

	alignas(RTE_CACHE_LINE_SIZE) size_t buffer_size;
	uint64_t push_back;
	uint16_t mbuf_burst;
	unsigned int host;          /* the kernel's port, or NO_PORT */
	_Atomic unsigned int words; /* of a set, that have ever had a port */
	_Atomic unsigned int tap_count;
	_Atomic uint16_t underlay_vlan;
	_Atomic uint16_t *tunnels; /* by VNI: one more than the port's id, or 0 */
	struct switch_worker *workers;
	_Atomic(struct tap *) taps[MAX_TAPS];

	/* A port that is present may have entries. One that is in service may be sent to. */
	struct port_set present, in_service;
	struct port_set of_kind[KIND_SETS]; /* the ports that have any of these kinds */

	/* The ports of each VLAN, by whether its frames leave them tagged. */
	struct port_set vlans[VLAN_COUNT][2];

	struct member *members[VN_MAX_PORTS];
	struct port_set flushed_when_down;
};

static inline unsigned int
polled_queues(const struct vn_port *port)
{
	return port->type->traits.logical ? 0 : port->rx_queues;
}

#define FOREACH_MEMBER(each, sw)                                                                   \
	for (unsigned int id_ = 0; id_ < vn_port_count; id_++)                                     \
		for (struct member *each = (sw)->members[id_]; each; each = NULL)

struct switch_task {
	struct vn_task task;
	struct vswitch *sw;
	struct switch_worker *worker;
	struct member *input;
	const struct rules *rules; /* the input's, as the present burst began */
	unsigned int id;           /* of the input */

	struct batch *batch; /* NULL between bursts, unless it waits for an output */
	_Atomic uint64_t counters[SWITCH_COUNTERS];
	uint64_t sent_to[SET_WORDS]; /* a bit for each output, since it last tried to move */

	/* Frames that need no check, under the rules with this serial. */
	struct pattern usual;
	uint64_t usual_serial;
};

#endif
