/* SPDX-License-Identifier: BSD-3-Clause */
#include "update.h"

#include "mirroring.h"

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
	return vlan != rules->untagged && port_keys_tagged(rules->keys, vlan);
}

static bool
have_same_vlans(const struct rules *a, const struct rules *b)
{
	if (!is_switched(a) || !is_switched(b))
		return is_switched(a) == is_switched(b);
	return a->untagged == b->untagged && a->keys->vlan.given == b->keys->vlan.given &&
	       memcmp(a->keys->trunk.bits, b->keys->trunk.bits, sizeof(a->keys->trunk.bits)) == 0;
}

/* Make only the changes that put the port in a set, or only those that take it out. */
static void
change_sets(struct vswitch *sw, unsigned int id, const struct rules *old, const struct rules *new,
	    bool allow)
{
	const bool same = have_same_vlans(old, new);

	for (unsigned int kinds = 1; kinds < KIND_SETS; kinds++)
		if (!(new->kinds &kinds) == allow)
			set_change(&sw->of_kind[kinds], id, !allow);
	for (uint16_t vlan = 0; !same && vlan < NO_VLAN; vlan++)
		for (unsigned int tagged = 0; tagged < 2; tagged++)
			if (sends(new, vlan, tagged) == allow)
				set_change(&sw->vlans[vlan][tagged], id, allow);
	if (new->in_service == allow)
		set_change(&sw->in_service, id, allow);
	if ((new->keys != NULL) == allow)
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
pin(struct vswitch *sw, const struct vn_port *port, const struct rules *new)
{
	for (unsigned int i = 0; i < count_statics(new); i++)
		if (!find_static(sw, static_key(new, i), port->id).entry &&
		    !fdb_pin(&sw->fdb, static_key(new, i), port->id))
			vn_log("%s: no room for a static address", port->title);
}

static void
unpin(struct vswitch *sw, unsigned int id, const struct rules *old, const struct rules *new)
{
	for (unsigned int i = 0; i < count_statics(old); i++) {
		const struct fdb_slot slot = find_static(sw, static_key(old, i), id);
		bool stays = false;

		for (unsigned int n = 0; n < count_statics(new); n++)
			stays |= static_key(new, n) == static_key(old, i);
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
	struct rules *new = spare_slot(member);

	*new = rules;
	change_sets(sw, member->port->id, old, new, false);
	pin(sw, member->port, new);
	member->rules = new;
}

/* Returns whether the table may hold what the port should forget. */
static bool
end(struct vswitch *sw, struct member *member)
{
	const struct rules *old = spare_slot(member), *new = member->rules;
	const unsigned int id = member->port->id;

	change_sets(sw, id, old, new, true);
	unpin(sw, id, old, new);
	/* A debt run up at a low rate would otherwise hold back a higher one. */
	if (!are_alike(&old->rate, &new->rate))
		member->due = 0;
	if (!are_alike(&old->flood_rate, &new->flood_rate))
		member->flood_due = 0;
	/* A container's hosts stay while it restarts, and so are not flooded to. */
	set_change(&sw->flushed_when_down, id,
		   new->keys && (!member->port->type->traits.keeps_hosts || new->keys->uplink));
	return sw->fdb.learned_on[id] > 0 &&
	       (!have_same_vlans(old, new) || sw->fdb.learned_on[id] > new->max_macs ||
		(new->keys &&new->keys->check_source));
}

void
update_withdraw(struct vswitch *sw, struct member *member)
{
	bool suspects[VN_MAX_PORTS] = {0};

	begin(sw, member, NO_RULES);
	vn_workers_call(NULL, NULL);
	suspects[member->port->id] = end(sw, member);
	prune(sw, suspects);
}

static struct rules
make_rules(const struct vswitch *sw, const struct vn_port *port, uint16_t wire)
{
	static uint64_t last_serial;
	const struct port_keys *keys = port_keys(port);
	const uint64_t burst = keys->rate_burst ?: DEFAULT_RATE_BURST;
	const unsigned int kinds = keys->uplink * KIND_UPLINK | keys->isolated * KIND_ISOLATED;
	struct rules rules = {
		.keys = keys,
		.serial = ++last_serial,
		.kinds = kinds,
		.barred = &sw->of_kind[kinds],
		.untagged = port_keys_untagged(keys),
		.max_macs = most_macs(sw, keys),
		.in_service = !keys->disabled && port->senders > 0,
		.wired = keys->xconnect || wire != NO_PORT,
		.wire = wire,
		.reads_deep = keys->ips.count > 0 || keys->allow.filter,
		.rate = policer_of(keys->rate, burst),
		.flood_rate = policer_of(keys->flood_rate, burst),
	};

	rules.checks_frames = rules.reads_deep || keys->bpdu_guard ||
			      (rules.wired && (keys->check_source || keys->flood_rate.unit));
	rules.screened = rules.checks_frames || rules.wired || keys->rate.unit || !rules.in_service;
	return rules;
}

static void
find_wires(const struct vswitch *sw, uint16_t wires[VN_MAX_PORTS])
{
	for (unsigned int id = 0; id < VN_MAX_PORTS; id++)
		wires[id] = NO_PORT;
	FOREACH_MEMBER (member, sw) {
		const char *name = port_keys(member->port)->xconnect;
		const struct vn_port *other = name ? vn_port_of_identity(name) : NULL;

		if (other && sw->members[other->id]) {
			wires[member->port->id] = other->id;
			wires[other->id] = member->port->id;
		}
	}
}

/* A worker may send to the port as soon as it is in a set, so this comes first. */
static void
give_queues(struct vswitch *sw, const struct vn_port *port)
{
	for (unsigned int i = 0; port->senders > 0 && i < rte_lcore_count(); i++)
		sw->workers[(port->id + i) % rte_lcore_count()].outputs[port->id].txq =
			&port->txq[i];
	if (port->type->traits.local)
		sw->host = port->id;
	sw->words = RTE_MAX((unsigned int)sw->words, port->id / 64U + 1);
}

/* Once all ports are in their sets, so that its first frames find them. */
static void
finish(struct member *member)
{
	struct vn_port *port = member->port;

	for (unsigned int queue = 0; !spare_slot(member)->keys && queue < port->rx_queues; queue++)
		vn_task_add(&member->tasks[queue]->task);
	port->peer_mac = port_keys_peer_mac(port_keys(port));
	vn_port_disable(port, port_keys(port)->disabled);
	mirroring_follow(port);
}

void
update_members(struct vswitch *sw)
{
	bool changed[VN_MAX_PORTS] = {0}, suspects[VN_MAX_PORTS] = {0};
	uint16_t wires[VN_MAX_PORTS];

	find_wires(sw, wires);
	FOREACH_MEMBER (member, sw) {
		const struct vn_port *port = member->port;

		changed[port->id] = member->rules->keys != port_keys(port) ||
				    member->rules->wire != wires[port->id];
		if (!member->rules->keys)
			give_queues(sw, port);
		if (changed[port->id])
			begin(sw, member, make_rules(sw, port, wires[port->id]));
	}
	/* A change that was refused for a stuck worker must not wait for that one. */
	if (!memchr(changed, true, sizeof(changed)))
		return;
	vn_workers_call(NULL, NULL);
	FOREACH_MEMBER (member, sw)
		suspects[member->port->id] = changed[member->port->id] && end(sw, member);
	FOREACH_MEMBER (member, sw)
		if (changed[member->port->id])
			finish(member);
	prune(sw, suspects);
}
