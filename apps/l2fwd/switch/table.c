/* SPDX-License-Identifier: BSD-3-Clause */

/* The control thread's work on the table. */
#include <sys/mman.h>
#include <sys/random.h>

#include <rte_malloc.h>

#include "switch.h"

#define TICK (FDB_TICK_MS * VN_MS)
#define LONGEST_SWEEP_GAP (10 * VN_SECOND)

uint32_t
table_flush(struct vswitch *sw, struct table_filter filter, bool static_too)
{
	struct fdb_slot slot;
	uint32_t removed = 0;

	for (size_t cursor = 0; (slot = fdb_next(&sw->fdb, &cursor)).entry;)
		if (table_filter_passes(filter, slot.entry) && (static_too || !fdb_is_static(slot)))
			removed += fdb_remove(&sw->fdb, slot);
	return removed;
}

/*
 * A container's hosts can be nowhere else, so they stay while it
 * restarts and are not flooded to.
 */
static void
forget_dead_ports(struct vswitch *sw)
{
	FOREACH_IN_SET (i, sw->present) {
		struct member *member = &sw->members[i];
		const bool up = member->port->link_up;

		if (member->was_up && !up &&
		    (member->port->kind != VN_PORT_VECRING || member->keys.uplink))
			table_flush(sw, (struct table_filter){1U << i, NO_VLAN}, false);
		member->was_up = up;
	}
}

static void
maintain(struct vn_chore *chore)
{
	struct vswitch *sw = container_of(chore, struct vswitch, chore);
	const uint64_t now = vn_now(), ageing = sw->l2fwd->ageing;

	sw->fdb.now = now / TICK;
	forget_dead_ports(sw);
	if (now < sw->next_sweep)
		return;
	vn_count(&sw->aged, fdb_expire(&sw->fdb, ageing ? (ageing + TICK - 1) / TICK : UINT16_MAX));
	sw->next_sweep = now + (ageing ? RTE_MIN(RTE_MAX(ageing / 10, (uint64_t)TICK),
						 (uint64_t)LONGEST_SWEEP_GAP)
				       : LONGEST_SWEEP_GAP);
}

int
table_plan(struct vswitch *sw)
{
	const uint32_t size = sw->l2fwd->fdb_size;
	void *memory = rte_zmalloc("fdb", fdb_memory(size), RTE_CACHE_LINE_SIZE);
	uint64_t secret;

	/* Hugepages only make it faster. */
	if (!memory)
		memory = mmap(NULL, fdb_memory(size), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return vn_failure("not enough memory for a table of %zu MiB: lower --fdb-size",
				  fdb_memory(size) >> 20);
	if (getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
		secret = rte_rand();
	fdb_init(&sw->fdb, size, memory, secret);
	sw->fdb.now = vn_now() / TICK;
	sw->chore = (struct vn_chore){.fd = -1, .run = maintain};
	vn_control_add(&sw->rt->control, &sw->chore);
	return 0;
}
