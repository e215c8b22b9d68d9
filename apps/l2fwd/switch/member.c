/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue q of the port with id p is worker (p + q)'s. A link's receive queues may move later. */
#include "member.h"

#include <jansson.h>

#include "forward.h"
#include "mirroring.h"
#include "move.h"
#include "output.h"
#include "table.h"

static const char *const counter_names[] = {"forwarded", "flooded",     "learned",
					    "moved",     "not_learned", NULL};

static uint64_t
static_key(const struct member *member, unsigned int i)
{
	const uint16_t vlan = member->keys->macs.entry[i].vlan;

	return fdb_key(vlan == NO_VLAN ? member->untagged : vlan, member->keys->macs.entry[i].mac);
}

static int
validate(const struct vswitch *sw, const struct member *member)
{
	const struct vn_port *port = member->port;

	for (unsigned int i = 0; i < member->keys->macs.count; i++) {
		const struct fdb_slot found = fdb_find(&sw->fdb, static_key(member, i));

		if (!found.entry || !fdb_is_static(found))
			continue;

		const struct vn_port *owner = vn_ports[fdb_port(found.entry)];

		vn_error_raise(VN_INVALID, port->spec->section, "static",
			       "%s and %s have the same static address in VLAN %u: give it to one",
			       owner->name, port->name, fdb_vlan(found.entry));
		vn_section_locate(owner->spec->section, "static");
		return -VN_INVALID;
	}
	return port_keys_validate(port->spec);
}

static void
read_counters(const struct vn_group *group, uint64_t *values)
{
	const struct member *member = group->context;

	for (unsigned int queue = 0; queue < member->port->rx_queues; queue++)
		for (unsigned int i = 0; i < SWITCH_COUNTERS; i++)
			values[i] += member->tasks[queue]->counters[i];
}

static int
make_task(struct vswitch *sw, struct member *member, unsigned int queue)
{
	static const struct port_set nobody;
	struct vn_port *port = member->port;
	struct switch_task *self = vn_task_alloc(sizeof(*self), port->id + queue, switch_poll);

	member->tasks[queue] = self;
	if (!self)
		return -VN_FAILED;
	vn_task_bind(&self->task, &port->rxq[queue], NULL);
	self->task.seldom = port->type->traits.local;
	self->task.may_move = port->type->traits.lossless ? switch_may_move : NULL;
	self->sw = sw;
	self->worker = &sw->workers[self->task.worker];
	self->input = member;
	self->barred = member->keys->uplink ? &sw->uplinks : &nobody;
	self->id = port->id;
	return 0;
}

int
member_prepare(struct vswitch *sw, struct vn_port *port)
{
	const struct port_keys *keys = port_keys(port);
	struct member *member = sw->members[port->id] = malloc(sizeof(*member));
	int ret;

	if (!member)
		return vn_no_memory();
	*member = (struct member){
		.port = port,
		.keys = keys,
		.untagged = port_keys_untagged(keys),
		/* By default no one port can fill the table. */
		.max_macs = keys->max_macs ?: (sw->fdb.size + 1) / 2,
		.group = {.section = "switch",
			  .names = counter_names,
			  .quiet = true,
			  .read = read_counters,
			  .context = member},
	};
	/* So that a container behind check-source starts with an address that it may use. */
	if (keys->macs.count > 0)
		memcpy(&port->peer_mac, keys->macs.entry[0].mac, sizeof(port->peer_mac));
	ret = mirroring_watch(port) ?: validate(sw, member);
	for (unsigned int queue = 0; ret == 0 && queue < port->rx_queues; queue++)
		ret = make_task(sw, member, queue);
	return ret;
}

void
member_release(struct vswitch *sw, struct member *member)
{
	if (member->joined)
		vn_stats_remove_group(&member->port->stats, &member->group);
	mirroring_release(member->port);
	for (unsigned int i = 0; i < VN_MAX_QUEUES; i++)
		free(member->tasks[i]);
	sw->members[member->port->id] = NULL;
	free(member);
}

/* Frames of the network with no number pass as they are, with a priority tag or without. */
static void
change_vlans(struct vswitch *sw, const struct member *member, bool in)
{
	const unsigned int id = member->port->id;

	if (member->untagged != NO_VLAN)
		set_change(&sw->vlans[member->untagged][false], id, in);
	if (member->untagged == 0)
		set_change(&sw->vlans[0][true], id, in);
	for (uint16_t vlan = 1; vlan < NO_VLAN; vlan++)
		if (vlan != member->untagged && port_keys_tagged(member->keys, vlan))
			set_change(&sw->vlans[vlan][true], id, in);
}

/* A worker may send to the port as soon as it is in a VLAN, so all that this needs comes first. */
void
member_join(struct vswitch *sw, struct member *member)
{
	struct vn_port *port = member->port;
	const struct port_keys *keys = member->keys;
	const unsigned int id = port->id;

	for (unsigned int i = 0; i < rte_lcore_count(); i++)
		sw->workers[(id + i) % rte_lcore_count()].outputs[id].txq = &port->txq[i];
	if (port->type->traits.local)
		sw->host = id;
	sw->words = RTE_MAX((unsigned int)sw->words, id / 64 + 1);
	set_change(&sw->uplinks, id, keys->uplink);
	change_vlans(sw, member, true);
	for (unsigned int i = 0; i < keys->macs.count; i++)
		if (!fdb_pin(&sw->fdb, static_key(member, i), id))
			vn_log("%s: no room for a static address", port->name);
	set_change(&sw->present, id, true);

	/* A container's hosts stay while it restarts, and so are not flooded to. */
	set_change(&sw->flushed_when_down, id, !port->type->traits.keeps_hosts || keys->uplink);
	vn_stats_add_group(&port->stats, &member->group);
	member->joined = true;
	for (unsigned int queue = 0; queue < port->rx_queues; queue++)
		vn_task_add(&member->tasks[queue]->task);
}

static void
forget_frames(void *context, unsigned int worker)
{
	const struct switch_task *any = context;

	output_forget(any->sw, worker, any->id);
}

/* Its counters can still be read, until it is released. */
void
member_leave(struct vswitch *sw, struct member *member)
{
	const unsigned int id = member->port->id;

	set_change(&sw->present, id, false);
	change_vlans(sw, member, false);
	for (unsigned int queue = 0; queue < member->port->rx_queues; queue++)
		vn_task_remove(&member->tasks[queue]->task);
	vn_workers_call(forget_frames, member->tasks[0]);
	table_flush(sw, (struct table_filter){id, NO_VLAN}, true);
	set_change(&sw->uplinks, id, false);
	set_change(&sw->flushed_when_down, id, false);
}

void
member_describe(const struct vswitch *sw, const struct member *member, json_t *object)
{
	char trunk[TRUNK_TEXT_SIZE];

	port_keys_format_trunk(member->keys, trunk);
	json_object_update_new(object, json_pack("{s:s, s:o, s:s, s:b, s:b, s:I, s:I}", "mirror",
						 mirroring_direction(member->port), "vlan",
						 member->untagged == NO_VLAN
							 ? json_null()
							 : json_integer(member->untagged),
						 "trunk", trunk, "uplink", member->keys->uplink,
						 "check_source", member->keys->check_source, "macs",
						 (json_int_t)sw->fdb.learned_on[member->port->id],
						 "max_macs", (json_int_t)member->max_macs));
}
