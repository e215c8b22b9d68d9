/* SPDX-License-Identifier: BSD-3-Clause */

/* The control thread's work on the forwarding table. */
#ifndef L2FWD_SWITCH_TABLE_H
#define L2FWD_SWITCH_TABLE_H

#include "app/command.h"
#include "state.h"

struct table_filter {
	unsigned int port; /* its id, or NO_PORT for any */
	uint16_t vlan;     /* NO_VLAN for any */
};

static inline bool
table_filter_passes(struct table_filter filter, uint64_t entry)
{
	return (filter.port == NO_PORT || filter.port == fdb_port(entry)) &&
	       (filter.vlan == NO_VLAN || filter.vlan == fdb_vlan(entry));
}

/* Make the table, and the timer that ages it. An "ageing" of 0 is never. */
int table_plan(struct vswitch *sw, uint32_t size, uint64_t ageing);

/* Forget learned entries, and return how many. */
uint32_t table_flush(struct vswitch *sw, struct table_filter filter);

/* How many entries have been removed for their age. */
uint64_t table_aged(void);

/* listing.c */
int table_list(const struct vswitch *sw, struct table_filter filter,
	       const struct vn_request *request);

#endif
