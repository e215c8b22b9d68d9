/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames that follow one another and start alike, so that one decision serves them all. */
#ifndef L2FWD_RUN_H
#define L2FWD_RUN_H

#include "spill.h"
#include "state.h"

struct run {
	union vn_packet *packets;
	uint64_t source, destination; /* keys */
	struct fdb_bucket *source_home, *destination_home;
	const struct port_set *exits; /* the ports that they may leave by as they are */
	uint32_t count;
	bool tagged;
};

static inline void
run_drop(struct switch_task *self, const struct run *run, vn_counter_t reason)
{
	vn_drop_packets(vn_task_rxq(&self->task), reason, run->packets, run->count,
			self->batch->in_place);
}

/* learn.c: for a source that is not in its home bucket on this port. False means dropped. */
bool run_learn(struct switch_task *self, const struct run *run);

/* deliver.c: for all but a known host that takes the frames as they are. "entry" may be 0. */
void run_deliver(struct switch_task *self, const struct run *run, uint64_t entry);

/* LACP, LLDP and the like are for the neighbour alone. STP passes, so that loops are seen. */
static inline bool
is_link_local(const uint8_t *destination)
{
	return memcmp(destination, "\x01\x80\xc2\0\0", 5) == 0 && destination[5] - 1U < 0xf;
}

extern vn_counter_t drop_malformed, drop_vlan, drop_spoofed, drop_reflected, drop_no_output,
	drop_isolated, drop_flood_limited;

#endif
