/* SPDX-License-Identifier: BSD-3-Clause */

/* Ports joining and leaving. Queue q of the port in place p is worker (p + q)'s, in both
 * directions. */
#include <jansson.h>

#include "switch.h"
#include "vecring/pmd/rte_pmd_vecring.h"

static unsigned int
index_of(const struct vswitch *sw, const struct member *member)
{
	return member - sw->members;
}

static uint64_t
static_key(const struct member *member, unsigned int i)
{
	const uint16_t vlan = member->keys.macs.entry[i].vlan;

	return fdb_key(vlan == NO_VLAN ? member->untagged : vlan, member->keys.macs.entry[i].mac);
}

static int
check(const struct vswitch *sw, const struct member *member)
{
	const struct vn_port *port = member->port;

	if (port->queues < sw->workers)
		return vn_bad_input(
			"%s needs a queue for each of the %u workers, and has %u: name it "
			"when the switch starts, or use fewer CPUs",
			port->name, sw->workers, port->queues);
	if (member->keys.mirror && !sw->l2fwd->mirror.port)
		return vn_bad_input(
			"%s has a mirror key, and there is no mirror: start with --mirror",
			port->name);
	for (unsigned int i = 0; i < member->keys.macs.count; i++) {
		const struct fdb_slot found = fdb_find(&sw->fdb, static_key(member, i));

		if (found.entry && fdb_is_static(found))
			return vn_bad_input("%s and %s have the same static address in VLAN %u: "
					    "give it to one",
					    sw->members[fdb_port(found.entry)].port->name,
					    port->name, fdb_vlan(found.entry));
	}
	return port_keys_check(&member->keys, port->name);
}

int
member_prepare(struct vswitch *sw, struct vn_port *port, const struct port_keys *keys)
{
	const unsigned int index = port - sw->rt->ports;
	const bool host = port->kind == VN_PORT_HOST;
	struct member *member = &sw->members[index];
	int ret;

	member->port = port;
	member->keys = *keys;
	member->untagged = port_keys_untagged(keys);
	/* By default no one port can fill the table. */
	member->max_macs = keys->max_macs ? keys->max_macs : (sw->fdb.size + 1) / 2;
	ret = check(sw, member);
	/* So that a container behind check-source starts with an address that it may use. */
	if (port->kind == VN_PORT_VECRING && keys->macs.count > 0)
		rte_pmd_vecring_default_peer_mac(port->id, (const void *)keys->macs.entry[0].mac);
	assert(sw->workers > 0);
	for (unsigned int i = 0; ret == 0 && i < sw->workers; i++)
		member->txq[(index + i) % sw->workers] = &port->txq[i];
	for (unsigned int i = 0; ret == 0 && i < (host ? 1 : port->queues); i++) {
		struct switch_task *self =
			vn_task_alloc(sw->rt, sizeof(*self), (index + i) % sw->workers,
				      host ? switch_poll_host : switch_poll_device);

		member->tasks[i] = self;
		if (!self) {
			ret = -ENOMEM;
			break;
		}
		self->task.rxq = &port->rxq[i];
		self->task.seldom = host;
		self->sw = sw;
		self->input = member;
		self->index = index;
		self->burst = sw->rt->settings.burst;
		self->push_back =
			sw->l2fwd->push_back == PUSH_BACK_DEFAULT ? 0 : sw->l2fwd->push_back;
	}
	if (ret < 0)
		member_cancel(member);
	return ret;
}

void
member_cancel(struct member *member)
{
	for (unsigned int i = 0; i < VN_MAX_QUEUES; i++)
		free(member->tasks[i]);
	*member = (struct member){0};
}

static void
attach_tasks(void *context, unsigned int worker)
{
	const struct member *member = context;

	for (unsigned int i = 0; i < VN_MAX_QUEUES && member->tasks[i]; i++)
		if (member->tasks[i]->task.worker == worker)
			vn_task_attach(&member->tasks[i]->task);
}

void
member_join(struct vswitch *sw, struct member *member, bool running)
{
	const unsigned int index = index_of(sw, member);
	const uint32_t own = 1U << index;

	watch_port(sw->l2fwd, member->port, &member->keys);
	/* Frames of the network with no number pass as they are, with a priority tag or without. */
	for (uint16_t vlan = 0; vlan < NO_VLAN; vlan++) {
		if (vlan == member->untagged)
			sw->vlans[vlan].set[false] |= own;
		if (vlan == 0 ? member->untagged == 0
			      : vlan != member->untagged && port_keys_tagged(&member->keys, vlan))
			sw->vlans[vlan].set[true] |= own;
	}
	for (unsigned int i = 0; i < member->keys.macs.count; i++)
		if (!fdb_pin(&sw->fdb, static_key(member, i), index))
			vn_log("%s: no room for a static address", member->port->name);
	if (member->keys.uplink)
		sw->uplinks |= own;
	sw->present |= own;

	if (running)
		vn_workers_call(sw->rt, attach_tasks, member);
	for (unsigned int worker = 0; !running && worker < sw->workers; worker++)
		attach_tasks(member, worker);
}

static void
detach_tasks(void *context, unsigned int worker)
{
	const struct member *member = context;
	const struct vswitch *sw = member->tasks[0]->sw;
	const uint32_t own = 1U << index_of(sw, member);

	for (struct vn_task *task = sw->rt->workers[worker].tasks; task; task = task->next) {
		struct switch_task *self = container_of(task, struct switch_task, task);

		switch_give_up(self, self->input == member ? UINT32_MAX : own);
		self->stalled &= ~own;
		if (!self->waiting)
			task->wake_at = VN_NEVER;
		if (self->input == member)
			vn_task_detach(task);
	}
}

/* Its counters can still be read, until member_cancel(). */
void
member_leave(struct vswitch *sw, struct member *member)
{
	const uint32_t own = 1U << index_of(sw, member);

	sw->present &= ~own;
	vn_workers_call(sw->rt, detach_tasks, member);
	table_flush(sw, (struct table_filter){own, NO_VLAN}, true);
	sw->uplinks &= ~own;
	for (uint16_t vlan = 0; vlan < NO_VLAN; vlan++) {
		sw->vlans[vlan].set[false] &= ~own;
		sw->vlans[vlan].set[true] &= ~own;
	}
}

/* As the key is written, such as "10,20-29". */
static json_t *
describe_trunk(const struct port_keys *keys)
{
	char text[VLAN_COUNT * 4] = ",";
	int len = 0;

	for (uint16_t first = 1, last; first < NO_VLAN; first = last + 1) {
		last = first;
		if (!port_keys_tagged(keys, first))
			continue;
		while (port_keys_tagged(keys, last + 1))
			last++;
		len += sprintf(text + len, last > first ? ",%u-%u" : ",%u", first, last);
	}
	return json_string(text + 1);
}

void
member_describe(const struct vswitch *sw, const struct member *member, json_t *object)
{
	static const char *const directions[] = {"none", "rx", "tx", "both"};
	const struct vn_port *port = member->port;

	json_object_set_new(object, "mirror",
			    json_string(directions[(port->rxq[0].mirror ? VN_MIRROR_RX : 0) |
						   (port->txq[0].mirror ? VN_MIRROR_TX : 0)]));
	json_object_update_new(
		object, json_pack("{s:o, s:o, s:b, s:b, s:I, s:I}", "vlan",
				  member->untagged == NO_VLAN ? json_null()
							      : json_integer(member->untagged),
				  "trunk", describe_trunk(&member->keys), "uplink",
				  member->keys.uplink, "check_source", member->keys.check_source,
				  "macs", (json_int_t)sw->fdb.learned_on[index_of(sw, member)],
				  "max_macs", (json_int_t)member->max_macs));
}
