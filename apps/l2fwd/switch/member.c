/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue q of the port with id p is worker (p + q)'s. A link's receive queues may move later. */
#include "member.h"

#include <jansson.h>

#include "app/json.h"
#include "config/edit.h"
#include "forward.h"
#include "mirroring.h"
#include "move.h"
#include "output.h"
#include "trace/tap.h"
#include "tunnel.h"
#include "update.h"

static const char *const counter_names[] = {"forwarded", "flooded",     "learned",
					    "moved",     "not_learned", NULL};

static const char *const tunnel_names[] = {"encapsulated", "replicated", NULL};

static void
add_counts(const struct member *member, uint64_t *values)
{
	for (unsigned int queue = 0; queue < RTE_DIM(member->tasks) && member->tasks[queue];
	     queue++)
		for (unsigned int i = 0; i < SWITCH_COUNTERS; i++)
			values[i] += member->tasks[queue]->counters[i];
}

static void
read_counters(const struct vn_group *group, uint64_t *values)
{
	const struct member *member = group->context;
	uint64_t all[SWITCH_COUNTERS];

	memcpy(all, member->carried, sizeof(all));
	add_counts(member, all);
	for (unsigned int i = 0; group->names[i]; i++)
		values[i] += all[group->index + i];
}

static int
make_member(struct vswitch *sw, struct vn_port *port)
{
	struct member *member = sw->members[port->id] =
		aligned_alloc(alignof(struct member), sizeof(*member));

	if (!member)
		return vn_no_memory();
	*member = (struct member){
		.port = port,
		.rules = member->slots,
		.slots[0] = NO_RULES,
		.since = vn_clock(CLOCK_REALTIME),
		.group = {.section = "switch",
			  .names = counter_names,
			  .quiet = true,
			  .read = read_counters,
			  .context = member},
	};
	vn_stats_add_group(&port->stats, &member->group);
	if (port->spec->type->traits.is_tunnel) {
		member->tunnel_group = (struct vn_group){.section = "vxlan",
							 .names = tunnel_names,
							 .quiet = true,
							 .read = read_counters,
							 .context = member,
							 .index = SWITCH_ENCAPSULATED};
		vn_stats_add_group(&port->stats, &member->tunnel_group);
	}
	return 0;
}

static int
make_task(struct vswitch *sw, struct member *member, unsigned int queue)
{
	struct vn_port *port = member->port;
	struct switch_task *self = vn_task_alloc(
		sizeof(*self), port->type->traits.logical ? queue : port->id + queue, switch_poll);

	member->tasks[queue] = self;
	if (!self)
		return -VN_FAILED;
	if (port->type->traits.logical)
		self->task.input = &port->rxq[queue].waker;
	else
		vn_task_bind(&self->task, &port->rxq[queue], NULL);
	self->task.seldom = port->type->traits.local;
	self->task.may_move = port->type->traits.lossless ? switch_may_move : NULL;
	self->sw = sw;
	self->worker = &sw->workers[self->task.worker];
	self->input = member;
	self->id = port->id;
	return 0;
}

int
member_prepare(struct vswitch *sw, struct vn_port *port)
{
	int ret = (sw->members[port->id] ? 0 : make_member(sw, port)) ?: mirroring_prepare(port);

	port->accepts_unfinished = port->type->traits.gives_unfinished;
	port->disabled = port_keys(port)->disabled;
	port->peer_mac = port_keys_peer_mac(port_keys(port));
	for (unsigned int queue = 0; ret == 0 && queue < port->rx_queues; queue++)
		ret = make_task(sw, sw->members[port->id], queue);
	return ret;
}

struct leaving {
	struct vswitch *sw;
	unsigned int id;
};

static void
forget_frames(void *context, unsigned int worker)
{
	const struct leaving *leaving = context;

	output_forget(leaving->sw, worker, leaving->id);
}

/* Its counters can still be read. */
void
member_leave(struct vswitch *sw, struct member *member)
{
	if (!member->rules->keys)
		return;
	for (unsigned int queue = 0; queue < polled_queues(member->port); queue++)
		vn_task_remove(&member->tasks[queue]->task);
	update_withdraw(sw, member);
	vn_workers_call(forget_frames, &(struct leaving){sw, member->port->id});
}

void
member_release(struct member *member)
{
	add_counts(member, member->carried);
	mirroring_release(member->port);
	for (unsigned int i = 0; i < RTE_DIM(member->tasks); i++) {
		free(member->tasks[i]);
		member->tasks[i] = NULL;
	}
}

void
member_forget(struct vswitch *sw, struct member *member)
{
	taps_forget_port(sw, member->port->id);
	vn_stats_remove_group(&member->port->stats, &member->group);
	if (member->tunnel_group.section)
		vn_stats_remove_group(&member->port->stats, &member->tunnel_group);
	sw->members[member->port->id] = NULL;
	free(member);
}

/* The program's keys as they were written, but for the label. */
static json_t *
describe_keys(const struct vn_section *section)
{
	json_t *keys = json_object();

	VN_FOREACH_ENTRY (entry, section) {
		if (entry->option && entry->option != vn_common_port_keys &&
		    vn_entry_leads(section, entry)) {
			char *value = vn_section_value(section, entry->key);

			json_object_set_new(keys, entry->key, vn_json_text(value ?: ""));
			free(value);
		}
	}
	return keys;
}

void
member_describe(const struct vswitch *sw, const struct member *member, json_t *object)
{
	const struct vn_port *port = member->port;
	const struct port_keys *keys = port_keys(port);
	const uint16_t untagged = port_keys_untagged(keys), wire = member->rules->wire;
	const char *obstacle =
		port->type->traits.is_tunnel ? tunnel_obstacle(sw, vn_tunnel_of(port)) : NULL;
	char trunk[TRUNK_TEXT_SIZE];

	port_keys_format_trunk(keys, trunk);
	if (obstacle)
		json_object_set_new(object, "warning", json_string(obstacle));
	if (member->rules->kinds & KIND_UNDERLAY)
		json_object_set_new(object, "underlay", json_true());
	json_object_update_new(
		object,
		json_pack("{s:s, s:o, s:s, s:b, s:b, s:b, s:b, s:o, s:I, s:I, s:o}", "mirror",
			  mirroring_direction(port), "vlan",
			  untagged == NO_VLAN ? json_null() : json_integer(untagged), "trunk",
			  trunk, "uplink", keys->uplink, "check_source", keys->check_source,
			  "isolated", keys->isolated, "disabled", keys->disabled, "xconnect",
			  wire != NO_PORT && vn_ports[wire] ? json_integer(vn_ports[wire]->number)
							    : json_null(),
			  "macs", (json_int_t)sw->fdb.learned_on[port->id], "max_macs",
			  (json_int_t)most_macs(sw, keys), "keys",
			  describe_keys(port->spec->section)));
}
