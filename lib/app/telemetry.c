/* SPDX-License-Identifier: BSD-3-Clause */

/* The figures of --json on DPDK's telemetry socket, whose values nest only one deep. */
#include "telemetry.h"

#include "telemetry_compat.h"
#include "telemetry_guard.h"

static void
add_counters(struct rte_tel_data *dict, const char *const *names, const uint64_t *values,
	     unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end && names[i]; i++)
		rte_tel_data_add_dict_uint(dict, names[i], values[i]);
}

static int
add_dict(struct rte_tel_data *dict, const char *name, const char *const *names,
	 const uint64_t *values, unsigned int first, unsigned int end)
{
	struct rte_tel_data *inner = rte_tel_data_alloc();

	if (!inner)
		return -ENOMEM;
	rte_tel_data_start_dict(inner);
	add_counters(inner, names, values, first, end);
	return rte_tel_data_add_dict_container(dict, name, inner, 0);
}

static int
add_groups(struct rte_tel_data *dict, const struct vn_stats *stats)
{
	int ret = 0;

	VN_FOREACH_GROUP (group, stats) {
		char name[RTE_TEL_MAX_STRING_LEN];
		uint64_t values[VN_GROUP_SIZE];

		snprintf(name, sizeof(name), group->key ? "%s_%s" : "%s", group->section,
			 group->key);
		vn_group_read(group, values);
		ret = ret ?: add_dict(dict, name, group->names, values, 0, VN_GROUP_SIZE);
	}
	return ret;
}

/* As many numbers as an array holds, from this port on. Returns the port after them, or NULL. */
static const struct vn_port *
add_numbers(struct rte_tel_data *dict, const char *name, const struct vn_port *port)
{
	struct rte_tel_data *numbers = rte_tel_data_alloc();

	if (!numbers)
		return NULL;
	rte_tel_data_start_array(numbers, RTE_TEL_INT_VAL);
	while (port && rte_tel_data_add_array_int(numbers, (int)port->number) == 0)
		port = vn_port_from(port->id + 1);
	rte_tel_data_add_dict_container(dict, name, numbers, 0);
	return port;
}

static_assert(VN_MAX_PORTS <= 2 * RTE_TEL_MAX_ARRAY_ENTRIES, "two arrays hold every port");

static int
describe_program(const struct vn_runtime *rt, struct rte_tel_data *dict)
{
	const struct vn_port *rest;

	rte_tel_data_add_dict_string(dict, "app", rt->app->schema.name);
	rte_tel_data_add_dict_string(dict, "version", VECNET_VERSION);
	rte_tel_data_add_dict_string(dict, "instance", rt->instance.name);
	rte_tel_data_add_dict_uint(dict, "nanoseconds", vn_counted_time(rt));
	rest = add_numbers(dict, "ports", vn_port_from(0));
	if (rest)
		add_numbers(dict, "more_ports", rest);
	return add_groups(dict, &rt->stats);
}

static int
describe_port(const struct vn_port *port, struct rte_tel_data *dict)
{
	struct vn_snapshot snapshot;

	vn_stats_read(&port->stats, &snapshot);
	rte_tel_data_add_dict_string(dict, "name", port->name);
	rte_tel_data_add_dict_string(dict, "label", port->spec->label ?: "");
	rte_tel_data_add_dict_uint(dict, "port", port->number);
	rte_tel_data_add_dict_string(dict, "link", port->carrier ? "up" : "down");
	rte_tel_data_add_dict_uint(dict, "link_mbps", port->mbps);
	add_counters(dict, vn_counter_names, snapshot.counts, 0, VN_FIRST_DROP);
	return add_dict(dict, "drops", vn_counter_names, snapshot.counts, VN_FIRST_DROP,
			vn_counter_count)
		       ?: add_groups(dict, &port->stats);
}

static int
describe_port_by_number(const char *text, struct rte_tel_data *dict)
{
	char *end;
	const unsigned long number = text ? strtoul(text, &end, 10) : 0;

	VN_FOREACH_PORT (port)
		if (text && end > text && *end == '\0' && port->number == number)
			return describe_port(port, dict);
	return -EINVAL;
}

static int
answer(const char *command, const char *parameter, struct rte_tel_data *dict)
{
	const struct vn_runtime *rt = vn_telemetry_enter();
	int ret = -ENODEV;

	if (rt) {
		rte_tel_data_start_dict(dict);
		ret = strcmp(command, "/vecnet/info") == 0
			      ? describe_program(rt, dict)
			      : describe_port_by_number(parameter, dict);
	}
	vn_telemetry_leave();
	return ret;
}

void
vn_telemetry_serve(struct vn_runtime *rt)
{
	vn_telemetry_admit(rt);
	if (!rt)
		return;
	rte_telemetry_register_cmd("/vecnet/info", answer, "The program and its port numbers.");
	rte_telemetry_register_cmd("/vecnet/port", answer,
				   "A port's counters. Parameters: int port");
}
