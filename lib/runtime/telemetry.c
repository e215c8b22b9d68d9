/* SPDX-License-Identifier: BSD-3-Clause */

/* The figures of --json on DPDK's telemetry socket, whose values nest only one deep. */
#include "common/telemetry.h"
#include "runtime.h"

/* A callback has no context, and its thread outlives the ports. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static struct vn_runtime *served;

struct vn_runtime *
vn_telemetry_enter(void)
{
	pthread_rwlock_rdlock(&lock);
	return served;
}

void
vn_telemetry_leave(void)
{
	pthread_rwlock_unlock(&lock);
}

static void
add_counters(struct rte_tel_data *dict, const char *const *names, const uint64_t *values,
	     unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end && names[i]; i++)
		rte_tel_data_add_dict_uint(dict, names[i], values[i]);
}

static int
add_group(struct rte_tel_data *dict, const char *name, const char *const *names,
	  const uint64_t *values, unsigned int first, unsigned int end)
{
	struct rte_tel_data *group = rte_tel_data_alloc();

	if (!group)
		return -ENOMEM;
	rte_tel_data_start_dict(group);
	add_counters(group, names, values, first, end);
	return rte_tel_data_add_dict_container(dict, name, group, 0);
}

static int
add_groups(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
	   const struct vn_port *port, struct rte_tel_data *dict)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < snapshot->group_count; i++) {
		const struct vn_group *group = &rt->groups[i];
		char name[RTE_TEL_MAX_STRING_LEN];

		snprintf(name, sizeof(name), group->key ? "%s_%s" : "%s", group->section,
			 group->key);
		if (group->port == port)
			ret = add_group(dict, name, group->names, snapshot->groups[i], 0,
					VN_GROUP_SIZE);
	}
	return ret;
}

static int
describe_program(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
		 struct rte_tel_data *dict)
{
	struct rte_tel_data *numbers = rte_tel_data_alloc();
	const struct vn_app *app = rt->app;

	if (!numbers)
		return -ENOMEM;
	rte_tel_data_start_array(numbers, RTE_TEL_INT_VAL);
	VN_FOREACH_PORT (port, rt)
		rte_tel_data_add_array_int(numbers, (int)port->number);
	rte_tel_data_add_dict_string(dict, "app", app->name);
	rte_tel_data_add_dict_string(dict, "version", VECNET_VERSION);
	rte_tel_data_add_dict_string(dict, "instance", rt->instance.name);
	rte_tel_data_add_dict_uint(dict, "nanoseconds", snapshot->time);
	rte_tel_data_add_dict_container(dict, "ports", numbers, 0);
	return add_groups(rt, snapshot, NULL, dict);
}

static int
describe_port(const struct vn_runtime *rt, const struct vn_snapshot *snapshot, const char *number,
	      struct rte_tel_data *dict)
{
	for (unsigned int i = 0; number && i < rt->port_count; i++) {
		const struct vn_port *port = &rt->ports[i];
		char own[16];

		snprintf(own, sizeof(own), "%u", port->number);
		if (!port->present || strcmp(own, number) != 0)
			continue;
		rte_tel_data_add_dict_string(dict, "name", port->name);
		rte_tel_data_add_dict_uint(dict, "port", port->number);
		rte_tel_data_add_dict_string(dict, "link", port->link_up ? "up" : "down");
		rte_tel_data_add_dict_uint(dict, "link_mbps", port->link_mbps);
		add_counters(dict, vn_counter_names, snapshot->ports[i], 0, VN_FIRST_DROP);
		if (add_group(dict, "drops", vn_counter_names, snapshot->ports[i], VN_FIRST_DROP,
			      VN_COUNTERS) < 0)
			return -ENOMEM;
		return add_groups(rt, snapshot, port, dict);
	}
	return -EINVAL;
}

static int
answer(const char *command, const char *parameter, struct rte_tel_data *dict)
{
	struct vn_snapshot snapshot;
	int ret = -ENODEV;

	if (vn_telemetry_enter()) {
		pthread_mutex_lock(&served->baseline.lock);
		vn_snapshot_take(served, &snapshot);
		rte_tel_data_start_dict(dict);
		ret = strcmp(command, "/vecnet/info") == 0
			      ? describe_program(served, &snapshot, dict)
			      : describe_port(served, &snapshot, parameter, dict);
		pthread_mutex_unlock(&served->baseline.lock);
	}
	vn_telemetry_leave();
	return ret;
}

void
vn_telemetry_serve(struct vn_runtime *rt)
{
	pthread_rwlock_wrlock(&lock);
	served = rt;
	pthread_rwlock_unlock(&lock);
	if (!rt)
		return;
	rte_telemetry_register_cmd("/vecnet/info", answer, "The program and its port numbers.");
	rte_telemetry_register_cmd("/vecnet/port", answer,
				   "A port's counters. Parameters: int port");
}
