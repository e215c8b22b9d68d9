/* SPDX-License-Identifier: BSD-3-Clause */
#include "run.h"

/* A frame of ours can come back by another uplink for this long. */
#define ECHO_TICKS (1000 / FDB_TICK_MS)

VN_DROP_REASON(drop_malformed, "switch_malformed");
VN_DROP_REASON(drop_spoofed, "switch_spoofed");
VN_DROP_REASON(drop_reflected, "switch_reflected");

static bool
has_another_uplink(const struct switch_task *self, uint16_t vlan)
{
	const struct vswitch *sw = self->sw;

	for (unsigned int index = 0; index < sw->words; index++)
		FOREACH_IN_WORD (id, index,
				 sw->of_kind[KIND_UPLINK].word[index] &
					 (sw->vlans[vlan][false].word[index] |
					  sw->vlans[vlan][true].word[index]))
			if (id != self->id)
				return true;
	return false;
}

/*
 * With two uplinks on one network, what is flooded out of one comes back by the other. To believe
 * it would move a local host to the uplink, and hand the host its own frame.
 */
static bool
is_echo(const struct switch_task *self, const struct run *run, struct fdb_slot source)
{
	const struct vswitch *sw = self->sw;
	uint64_t destination;

	if (!self->rules->keys->uplink || !source.entry ||
	    set_has(&sw->of_kind[KIND_UPLINK], fdb_port(source.entry)) ||
	    fdb_age(&sw->fdb, source) > ECHO_TICKS ||
	    !has_another_uplink(self, fdb_vlan(run->source)))
		return false;
	destination = fdb_find(&sw->fdb, run->destination).entry;
	return !destination || set_has(&sw->of_kind[KIND_UPLINK], fdb_port(destination));
}

bool
run_learn(struct switch_task *self, const struct run *run)
{
	struct fdb *fdb = &self->sw->fdb;
	const struct fdb_slot found = fdb_find(fdb, run->source);
	const bool own = found.entry && fdb_port(found.entry) == self->id;
	vn_counter_t refusal = 0;

	if (run->source & FDB_GROUP_BIT)
		refusal = drop_malformed;
	else if (self->rules->keys->check_source && !own)
		refusal = drop_spoofed;
	else if (is_echo(self, run, found))
		refusal = drop_reflected;
	if (refusal) {
		run_drop(self, run, refusal);
		return false;
	}
	/* An address of zeros is nobody's. */
	if (run->source == fdb_vlan_bits(fdb_vlan(run->source)))
		return true;

	const enum fdb_result result =
		fdb_learn(fdb, run->source, found, self->id, self->rules->max_macs);

	if (result == FDB_FULL)
		vn_count(&self->counters[SWITCH_NOT_LEARNED], run->count);
	else if (result != FDB_UNCHANGED)
		vn_count(&self->counters[result == FDB_MOVED ? SWITCH_MOVED : SWITCH_LEARNED], 1);
	return true;
}
