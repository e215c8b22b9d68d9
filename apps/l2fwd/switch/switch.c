/* SPDX-License-Identifier: BSD-3-Clause */

/* Setting the switch up, and its counters. */
#include "switch.h"

struct vswitch the_switch;

static const char *const counter_names[] = {"forwarded", "flooded",     "learned",
					    "moved",     "not_learned", NULL};

static void
read_counters(const struct vn_group *group, uint64_t *values)
{
	const struct member *member = group->context;

	for (unsigned int queue = 0; queue < VN_MAX_QUEUES && member->tasks[queue]; queue++)
		for (unsigned int i = 0; i < SWITCH_COUNTERS; i++)
			values[i] += member->tasks[queue]->counters[i];
}

/* With no lock on a transmit queue, there can be no more workers than any port has queues. */
static unsigned int
count_workers(const struct vn_runtime *rt)
{
	unsigned int workers = RTE_MIN(rte_lcore_count(), (unsigned int)VN_MAX_QUEUES);
	const char *narrowest = "a port";

	VN_FOREACH_PORT (port, rt) {
		if (port->queues < workers) {
			workers = port->queues;
			narrowest = port->name;
		}
	}
	if (workers < rte_lcore_count())
		vn_log("using %u of %u CPUs, since %s has no more queues", workers,
		       rte_lcore_count(), narrowest);
	return workers;
}

int
switch_plan(struct vn_runtime *rt, const struct l2fwd *l2fwd)
{
	struct vswitch *sw = &the_switch;
	int ret;

	sw->rt = rt;
	sw->l2fwd = l2fwd;
	sw->workers = count_workers(rt);
	ret = table_plan(sw);
	for (unsigned int i = 0; i < VN_MAX_PORTS; i++)
		if (!rt->ports[i].send_only)
			vn_group_add(rt, (struct vn_group){.port = &rt->ports[i],
							   .section = "switch",
							   .names = counter_names,
							   .read = read_counters,
							   .context = &sw->members[i],
							   .quiet = true});
	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++) {
		if (rt->ports[i].send_only)
			continue;
		if (rt->ports[i].kind == VN_PORT_HOST)
			sw->host = 1U << i;
		ret = member_prepare(sw, &rt->ports[i], &l2fwd->keys[i]);
		if (ret == 0)
			member_join(sw, &sw->members[i], false);
	}
	return ret;
}

int
switch_open(struct vn_runtime *rt)
{
	const int ret = vn_bridges_open(rt);

	FOREACH_IN_SET (i, ret == 0 ? the_switch.host : 0)
		the_switch.members[i].tasks[0]->task.fd = vn_punt_fd(rt->ports[i].bridge->punt);
	return ret;
}

void
switch_describe_port(const struct vn_runtime *rt, const struct vn_port *port, struct json_t *object)
{
	const struct member *member = &the_switch.members[port - rt->ports];

	if (member->port)
		member_describe(&the_switch, member, object);
}
