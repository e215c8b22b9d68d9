/* SPDX-License-Identifier: BSD-3-Clause */
#include "update.h"

#include "bond.h"
#include "mirroring.h"
#include "tunnel.h"

static bool
is_switched(const struct rules *rules)
{
	return rules->keys && rules->in_service && !rules->wired;
}

/* Frames of the network with no number pass as they are, with a priority tag or without. */
static bool
sends(const struct rules *rules, uint16_t vlan, bool tagged)
{
	if (!is_switched(rules))
		return false;
	if (!tagged || vlan == 0)
		return vlan == rules->untagged;
	return vlan != rules->untagged && vlan_set_has(&rules->tagged, vlan);
}

static bool
have_same_vlans(const struct rules *a, const struct rules *b)
{
	if (!is_switched(a) || !is_switched(b))
		return is_switched(a) == is_switched(b);
	return a->untagged == b->untagged &&
	       memcmp(a->tagged.bits, b->tagged.bits, sizeof(a->tagged.bits)) == 0;
}

/* Make only the changes that put the port in a set, or only those that take it out. */
static void
change_sets(struct vswitch *sw, unsigned int id, const struct rules *old, const struct rules *next,
	    bool allow)
{
	const bool same = have_same_vlans(old, next);

	for (unsigned int kinds = 1; kinds < KIND_SETS; kinds++)
		if (!(next->kinds & kinds) == allow)
			set_change(&sw->of_kind[kinds], id, !allow);
	for (uint16_t vlan = 0; !same && vlan < NO_VLAN; vlan++)
		for (unsigned int tagged = 0; tagged < 2; tagged++)
			if (sends(next, vlan, tagged) == allow)
				set_change(&sw->vlans[vlan][tagged], id, allow);
	if (next->in_service == allow)
		set_change(&sw->in_service, id, allow);
	if ((next->keys != NULL) == allow)
		set_change(&sw->present, id, allow);
}

static unsigned int
count_statics(const struct rules *rules)
{
	return rules->keys && !rules->wired ? rules->keys->macs.count : 0;
}

static uint64_t
static_key(const struct rules *rules, unsigned int i)
{
	return port_keys_static(rules->keys, i, rules->untagged);
}

static struct fdb_slot
find_static(const struct vswitch *sw, uint64_t key, unsigned int id)
{
	const struct fdb_slot slot = fdb_find(&sw->fdb, key);

	return slot.entry && fdb_port(slot.entry) == id && fdb_is_static(slot)
		       ? slot
		       : (struct fdb_slot){0};
}

static void
pin(struct vswitch *sw, const struct vn_port *port, const struct rules *next)
{
	for (unsigned int i = 0; i < count_statics(next); i++)
		if (!find_static(sw, static_key(next, i), port->id).entry &&
		    !fdb_pin(&sw->fdb, static_key(next, i), port->id))
			vn_log("%s: no room for a static address", port->title);
}

static void
unpin(struct vswitch *sw, unsigned int id, const struct rules *old, const struct rules *next)
{
	for (unsigned int i = 0; i < count_statics(old); i++) {
		const struct fdb_slot slot = find_static(sw, static_key(old, i), id);
		bool stays = false;

		for (unsigned int n = 0; n < count_statics(next); n++)
			stays |= static_key(next, n) == static_key(old, i);
		if (slot.entry && !stays)
			fdb_remove(&sw->fdb, slot);
	}
}

/* Remove what these ports have learned that their rules would not let them learn now. */
static void
prune(struct vswitch *sw, const bool suspects[VN_MAX_PORTS])
{
	struct fdb_slot slot;

	if (!memchr(suspects, true, VN_MAX_PORTS))
		return;
	for (size_t cursor = 0; (slot = fdb_next(&sw->fdb, &cursor)).entry;) {
		const unsigned int id = fdb_port(slot.entry);
		const uint16_t vlan = fdb_vlan(slot.entry);
		const struct rules *rules = suspects[id] ? sw->members[id]->rules : NULL;

		if (rules && !fdb_is_static(slot) &&
		    (!(sends(rules, vlan, false) || sends(rules, vlan, true)) ||
		     rules->keys->check_source || sw->fdb.learned_on[id] > rules->max_macs))
			fdb_remove(&sw->fdb, slot);
	}
}

static struct rules *
spare_slot(struct member *member)
{
	return &member->slots[member->rules == member->slots];
}

static bool
are_alike(const struct policer *a, const struct policer *b)
{
	return a->ticks_per_unit == b->ticks_per_unit && a->burst == b->burst;
}

static void
begin(struct vswitch *sw, struct member *member, struct rules rules)
{
	const struct rules *old = member->rules;
	struct rules *next = spare_slot(member);

	*next = rules;
	change_sets(sw, member->port->id, old, next, false);
	pin(sw, member->port, next);
	member->rules = next;
}

/* Returns whether the table may hold what the port should forget. */
static bool
end(struct vswitch *sw, struct member *member)
{
	const struct rules *old = spare_slot(member), *next = member->rules;
	const unsigned int id = member->port->id;

	change_sets(sw, id, old, next, true);
	unpin(sw, id, old, next);
	/* A debt run up at a low rate would otherwise hold back a higher one. */
	if (!are_alike(&old->rate, &next->rate))
		member->due = 0;
	if (!are_alike(&old->flood_rate, &next->flood_rate))
		member->flood_due = 0;
	/* A container's hosts stay while it restarts, and so are not flooded to. */
	set_change(&sw->flushed_when_down, id,
		   next->keys && (!member->port->type->traits.keeps_hosts || next->keys->uplink));
	return sw->fdb.learned_on[id] > 0 &&
	       (!have_same_vlans(old, next) || sw->fdb.learned_on[id] > next->max_macs ||
		(next->keys && next->keys->check_source));
}

/* From here on, or no longer, underlay ports give the tunnel its frames. */
static void
list_tunnel(struct vswitch *sw, const struct vn_port *port, bool listed)
{
	if (port->type->traits.is_tunnel)
		sw->tunnels[vn_tunnel_of(port)->vni] = listed ? port->id + 1 : 0;
}

/* A bond's members take no frames from when it goes until they get their next rules. */
static void
orphan_members(struct vswitch *sw, const struct vn_bond *bond)
{
	FOREACH_MEMBER (member, sw) {
		struct rules rules = *member->rules;

		if (!rules.in_bond || rules.in_bond->bond != bond)
			continue;
		rules.in_bond = NULL;
		rules.relays = rules.in_service = false;
		rules.screened = true;
		begin(sw, member, rules);
	}
}

void
update_withdraw(struct vswitch *sw, struct member *member)
{
	bool suspects[VN_MAX_PORTS] = {0};

	vn_bond_leave(member->port);
	if (vn_bond_of(member->port))
		orphan_members(sw, vn_bond_of(member->port));
	list_tunnel(sw, member->port, false);
	begin(sw, member, NO_RULES);
	vn_workers_call(NULL, NULL);
	suspects[member->port->id] = end(sw, member);
	prune(sw, suspects);
}

/* A worker may send to the port as soon as it is in a set, so this comes first. */
static void
give_queues(struct vswitch *sw, const struct vn_port *port)
{
	for (unsigned int i = 0; port->senders > 0 && i < rte_lcore_count(); i++) {
		const unsigned int worker = (port->id + i) % rte_lcore_count();

		sw->workers[worker].outputs[port->id].txq = &port->txq[i];
		sw->workers[worker].outputs[port->id].bond = vn_bond_of(port);
		if (port->type->traits.is_tunnel) {
			port->txq[i].burst = tunnel_send;
			port->txq[i].context = sw->members[port->id]->tasks[worker];
		}
	}
	if (port->type->traits.local)
		sw->host = port->id;
	sw->words = RTE_MAX((unsigned int)sw->words, port->id / 64U + 1);
}

/* Once all ports are in their sets, so that its first frames find them. */
static void
finish(struct vswitch *sw, struct member *member)
{
	struct vn_port *port = member->port;

	for (unsigned int queue = 0; !spare_slot(member)->keys && queue < polled_queues(port);
	     queue++)
		vn_task_add(&member->tasks[queue]->task);
	port->peer_mac = port_keys_peer_mac(port_keys(port));
	vn_port_disable(port, port_keys(port)->disabled);
	mirroring_follow(port);
	list_tunnel(sw, port, true);
}

void
update_members(struct vswitch *sw)
{
	bool changed[VN_MAX_PORTS] = {0}, suspects[VN_MAX_PORTS] = {0};
	struct survey survey;

	vn_bonds_gather();
	rules_survey(sw, &survey);
	sw->underlay_vlan = survey.underlay_vlan;
	FOREACH_MEMBER (member, sw) {
		const struct vn_port *port = member->port;
		const struct rules rules = rules_make(sw, &survey, port);

		member->port->in_underlay = rules.needs_mbufs;
		changed[port->id] = rules_differ(member->rules, &rules);
		if (!member->rules->keys)
			give_queues(sw, port);
		if (changed[port->id])
			begin(sw, member, rules);
	}
	/* A change that was refused for a stuck worker must not wait for that one. */
	if (!memchr(changed, true, sizeof(changed)))
		return;
	vn_workers_call(NULL, NULL);
	FOREACH_MEMBER (member, sw)
		suspects[member->port->id] = changed[member->port->id] && end(sw, member);
	FOREACH_MEMBER (member, sw)
		if (changed[member->port->id])
			finish(sw, member);
	FOREACH_MEMBER (member, sw)
		if (vn_bond_of(member->port))
			vn_bond_monitor(vn_bond_of(member->port));
	prune(sw, suspects);
}
