/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"

#include <jansson.h>
#include <unistd.h>

#include "json.h"
#include "ports/bond/bond.h"

int
vn_answer(const struct vn_request *request, json_t *object)
{
	const int ret = json_dumpf(object, request->answer, JSON_REAL_PRECISION(15));

	json_decref(object);
	return ret == 0 ? 0 : vn_no_memory();
}

json_t *
vn_request_log(const struct vn_request *request)
{
	char *copy = fflush(request->log) == 0 ? strdup(*request->logged) : NULL, *rest = copy;
	json_t *lines = json_array();

	for (const char *line; (line = strsep(&rest, "\n")) && *line != '\0';)
		json_array_append_new(lines, vn_json_text(line));
	free(copy);
	return lines;
}

static json_t *
describe_warning(const struct vn_runtime *rt)
{
	const char *text = rt->warning ? rt->warning() : NULL;

	return text ? vn_json_text(text) : NULL;
}

static json_t *
describe_rx_queues(const struct vn_port *port)
{
	json_t *queues = json_array();

	for (const struct vn_queue *rxq = port->rxq; rxq < port->rxq + port->rx_queues; rxq++)
		json_array_append_new(
			queues, json_pack("{s:o, s:I}", "worker",
					  rxq->waker.task ? json_integer(rxq->waker.task->worker)
							  : json_null(),
					  "packets", (json_int_t)rxq->counters[VN_RX_PACKETS]));
	return queues;
}

json_t *
vn_describe_port(const struct vn_runtime *rt, const struct vn_port *port)
{
	json_t *object = vn_json_port(port);

	json_object_update_new(object,
			       json_pack("{s:s, s:i, s:i, s:o}", "link",
					 port->carrier ? "up" : "down", "mtu", port->mtu, "queues",
					 port->queues, "rx_queues", describe_rx_queues(port)));
	json_object_set_new(object, "state",
			    json_string(port->disabled        ? "disabled"
					: vn_port_waits(port) ? "waiting"
							      : "active"));
	if (vn_port_waits(port))
		json_object_set_new(object, "waits_for", vn_json_text(port->absence));
	if (port->spec->bond)
		json_object_set_new(object, "member",
				    json_pack("{s:s, s:s}", "bond", port->spec->bond, "state",
					      vn_bond_member_state(port)));
	if (port->type->describe)
		port->type->describe(port, object);
	if (rt->port_user)
		rt->port_user->describe(port, object);
	return object;
}

static int
list_ports(const struct vn_request *request)
{
	json_t *ports = json_array();

	VN_FOREACH_PORT (port)
		json_array_append_new(ports, vn_describe_port(request->rt, port));
	return vn_answer(request, json_pack("{s:o, s:o*}", "ports", ports, "warning",
					    describe_warning(request->rt)));
}

static json_t *
describe_workers(void)
{
	json_t *workers = json_array();
	unsigned int lcore;

	RTE_LCORE_FOREACH (lcore) {
		const cpu_set_t cpus = rte_lcore_cpuset(lcore);
		const unsigned int slot = vn_slot_of(lcore);
		int cpu = 0;

		while (cpu < CPU_SETSIZE - 1 && !CPU_ISSET(cpu, &cpus))
			cpu++;
		json_array_append_new(
			workers,
			json_pack("{s:o, s:f, s:b}", "cpu",
				  CPU_COUNT(&cpus) == 1 ? json_integer(cpu) : json_null(),
				  "busy_seconds", (double)vn_worker_busy_time(slot) / VN_SECOND,
				  "stuck", vn_worker_is_stuck(slot)));
	}
	return workers;
}

static int
tell_status(const struct vn_request *request)
{
	json_t *root;

	vn_workers_probe();
	root = vn_json_report(request->rt, vn_describe_port);
	json_object_update_new(root, json_pack("{s:i, s:f, s:o, s:o*}", "pid", getpid(), "clock",
					       (double)vn_now() / VN_SECOND, "workers",
					       describe_workers(), "warning",
					       describe_warning(request->rt)));
	return vn_answer(request, root);
}

const struct vn_command vn_status_commands[] = {
	{"port list", 0, 0, list_ports},
	{"status", 0, 0, tell_status},
	{0},
};
