/* SPDX-License-Identifier: BSD-3-Clause */
#include "table.h"

#include <sys/mman.h>
#include <sys/random.h>

#include <rte_malloc.h>

#include "sched/timer.h"

#define TICK (FDB_TICK_MS * VN_MS)
#define LONGEST_SWEEP_GAP (10 * VN_SECOND)

static struct {
	struct vn_timer timer;
	struct vswitch *sw;
	uint64_t ageing, next_sweep, aged;
} upkeep;

uint64_t
table_aged(void)
{
	return upkeep.aged;
}

/* Whether the table no longer has a MAC behind the tunnel whose remote it was learned from. */
static bool
is_forgotten(const struct vswitch *sw, struct fdb_slot end)
{
	const struct member *tunnel = sw->members[fdb_vlan(end.entry)];
	uint8_t mac[RTE_ETHER_ADDR_LEN];

	fdb_mac(fdb_key_of(&sw->ends, end), mac);
	return !tunnel || !fdb_find(&sw->fdb, fdb_key(tunnel->rules->untagged, mac)).entry;
}

uint32_t
table_flush(struct vswitch *sw, struct table_filter filter)
{
	struct fdb_slot slot;
	uint32_t removed = 0;

	for (size_t cursor = 0; (slot = fdb_next(&sw->fdb, &cursor)).entry;)
		if (table_filter_passes(filter, slot.entry) && !fdb_is_static(slot))
			removed += fdb_remove(&sw->fdb, slot);
	for (size_t cursor = 0;
	     sw->ends.learned > 0 && (slot = fdb_next(&sw->ends, &cursor)).entry;)
		if (is_forgotten(sw, slot))
			fdb_remove(&sw->ends, slot);
	return removed;
}

static void
forget_dead_ports(struct vswitch *sw)
{
	for (unsigned int index = 0; index < sw->words; index++) {
		FOREACH_IN_WORD (id, index, sw->flushed_when_down.word[index]) {
			struct member *member = sw->members[id];
			const bool carrier = member->port->carrier;

			if (member->had_carrier && !carrier)
				table_flush(sw, (struct table_filter){id, NO_VLAN});
			member->had_carrier = carrier;
		}
	}
}

static void
maintain(struct vn_timer *timer __rte_unused)
{
	const uint64_t now = vn_now(), ageing = upkeep.ageing;
	const uint16_t ticks = ageing ? (ageing + TICK - 1) / TICK : UINT16_MAX;
	struct vswitch *sw = upkeep.sw;

	sw->fdb.now = sw->ends.now = now / TICK;
	forget_dead_ports(sw);
	if (now < upkeep.next_sweep)
		return;
	upkeep.aged += fdb_expire(&sw->fdb, ticks);
	if (sw->ends.learned > 0)
		fdb_expire(&sw->ends, ticks);
	upkeep.next_sweep = now + (ageing ? RTE_MIN(RTE_MAX(ageing / 10, (uint64_t)TICK),
						    (uint64_t)LONGEST_SWEEP_GAP)
					  : LONGEST_SWEEP_GAP);
}

int
table_plan(struct vswitch *sw, uint32_t size, uint64_t ageing)
{
	void *memory = rte_zmalloc("fdb", fdb_memory(size), RTE_CACHE_LINE_SIZE);
	void *ends = mmap(NULL, fdb_memory(size), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uint64_t secret;

	/* Hugepages only make it faster. */
	if (!memory)
		memory = mmap(NULL, fdb_memory(size), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || ends == MAP_FAILED)
		return vn_failure("not enough memory for a table of %zu MiB: lower --fdb-size",
				  fdb_memory(size) >> 20);
	if (getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
		secret = rte_rand();
	fdb_init(&sw->fdb, size, memory, secret);
	fdb_init(&sw->ends, size, ends, secret);
	sw->fdb.now = sw->ends.now = vn_now() / TICK;
	upkeep.timer = (struct vn_timer){.run = maintain, .period = VN_TICK, .fd = -1};
	upkeep.sw = sw;
	upkeep.ageing = ageing;
	vn_timer_add(&upkeep.timer);
	return 0;
}
