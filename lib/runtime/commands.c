/* SPDX-License-Identifier: BSD-3-Clause */

/* From a request to its answer, and the commands that every program has. */
#include <jansson.h>
#include <unistd.h>

#include "runtime.h"
#include "vecring/pmd/rte_pmd_vecring.h"

int
vn_answer(const struct vn_request *request, json_t *object)
{
	const int ret = json_dumpf(object, request->answer, JSON_REAL_PRECISION(15));

	json_decref(object);
	return ret == 0 ? 0 : vn_failure("out of memory");
}

static void
describe_link(const struct vn_port *port, json_t *object)
{
	struct rte_pmd_vecring_status status;

	if (port->kind != VN_PORT_VECRING || rte_pmd_vecring_status(port->id, &status) < 0)
		return;
	json_object_set_new(object, "vecring",
			    json_pack("{s:s++, s:s, s:b, s:i, s:i, s:f, s:f}", "link",
				      status.domain, "/", status.link, "state", status.state,
				      "master", status.master, "peer_pid", status.peer_pid,
				      "peer_queues", status.peer_queues, "rx_fill", status.rx_fill,
				      "tx_fill", status.tx_fill));
}

json_t *
vn_describe_port(struct vn_runtime *rt, const struct vn_port *port)
{
	struct vn_snapshot snapshot;
	json_t *object;

	vn_snapshot_take(rt, &snapshot);
	object = vn_json_port(rt, &snapshot, port);
	json_object_update_new(object,
			       json_pack("{s:s, s:i, s:i}", "link", port->link_up ? "up" : "down",
					 "mtu", port->mtu, "queues", port->queues));
	describe_link(port, object);
	if (rt->app->describe_port)
		rt->app->describe_port(rt, port, object);
	return object;
}

static json_t *
describe_ports(struct vn_runtime *rt)
{
	json_t *ports = json_array();

	VN_FOREACH_PORT (port, rt)
		json_array_append_new(ports, vn_describe_port(rt, port));
	return ports;
}

static int
list_ports(const struct vn_request *request)
{
	return vn_answer(request, json_pack("{s:o}", "ports", describe_ports(request->rt)));
}

static json_t *
describe_workers(struct vn_runtime *rt)
{
	json_t *workers = json_array();
	unsigned int lcore;

	vn_workers_probe(rt);
	RTE_LCORE_FOREACH (lcore) {
		const cpu_set_t cpus = rte_lcore_cpuset(lcore);
		const uint64_t busy = vn_worker_busy_time(&rt->workers[vn_slot_of(lcore)]);
		int cpu = 0;

		while (cpu < CPU_SETSIZE - 1 && !CPU_ISSET(cpu, &cpus))
			cpu++;
		json_array_append_new(
			workers, json_pack("{s:o, s:f, s:b}", "cpu",
					   CPU_COUNT(&cpus) == 1 ? json_integer(cpu) : json_null(),
					   "busy_seconds", (double)busy / VN_SECOND, "stuck",
					   rt->workers[vn_slot_of(lcore)].stuck));
	}
	return workers;
}

static int
tell_status(const struct vn_request *request)
{
	struct vn_runtime *rt = request->rt;
	struct vn_snapshot snapshot;
	json_t *root;

	vn_snapshot_take(rt, &snapshot);
	root = vn_json_report(rt, &snapshot);
	json_object_update_new(root,
			       json_pack("{s:i, s:f, s:o, s:o}", "pid", getpid(), "clock",
					 (double)vn_now() / VN_SECOND, "ports", describe_ports(rt),
					 "workers", describe_workers(rt)));
	return vn_answer(request, root);
}

static int list_commands(const struct vn_request *request);

static const struct vn_command common_commands[] = {
	{"commands", 0, 0, list_commands},
	{"port list", 0, 0, list_ports},
	{"status", 0, 0, tell_status},
	{0},
};

static int
list_commands(const struct vn_request *request)
{
	const struct vn_command *tables[] = {common_commands, request->rt->commands};
	json_t *names = json_array();

	for (size_t i = 0; i < RTE_DIM(tables); i++)
		for (const struct vn_command *each = tables[i]; each && each->name; each++)
			json_array_append_new(names, json_string(each->name));
	return vn_answer(request, json_pack("{s:o}", "commands", names));
}

static const struct vn_command *
find(const struct vn_command *table, const char *name)
{
	for (; table && table->name; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

static int
dispatch(struct vn_request *request, const json_t *root)
{
	const char *name = json_string_value(json_object_get(root, "command"));
	const json_t *arguments = json_object_get(root, "arguments");
	const struct vn_runtime *rt = request->rt;
	const struct vn_command *command;

	if (!name || (arguments && !json_is_array(arguments)))
		return vn_bad_input("not a request: send an object with a \"command\", and a list "
				    "of \"arguments\"");
	command = find(common_commands, name) ?: find(rt->commands, name);
	if (!command)
		return vn_bad_input("%s has no command '%.100s': 'vecnet-ctl --help' says which "
				    "programs have each",
				    rt->instance.name, name);
	if (json_array_size(arguments) < command->least ||
	    json_array_size(arguments) > command->most)
		return vn_bad_input("'%s' takes %u to %u arguments: see 'vecnet-ctl --help'", name,
				    command->least, command->most);
	for (; request->count < json_array_size(arguments); request->count++) {
		request->arguments[request->count] =
			json_string_value(json_array_get(arguments, request->count));
		if (!request->arguments[request->count])
			return vn_bad_input("an argument is not text: send strings");
	}
	if (rt->stopping)
		return vn_failure("%s is stopping", rt->instance.name);
	return command->run(request);
}

static char *
describe_error(int error, char *log, size_t len)
{
	json_t *object;
	char *text;

	if (len > 0)
		log[len - 1] = '\0'; /* the last line's end */
	object = json_pack("{s:o, s:i}", "error", vn_json_text(log), "status",
			   error == -EINVAL ? 2 : 1);
	text = json_dumps(object, 0);
	json_decref(object);
	return text;
}

void
vn_commands_answer(struct vn_runtime *rt, const char *text, struct vn_reply *reply)
{
	json_t *root = json_loads(text, 0, NULL);
	char *log = NULL;
	size_t log_len = 0;
	struct vn_request request = {.rt = rt,
				     .answer = open_memstream(&reply->text, &reply->len),
				     .sequel = &reply->sequel};
	FILE *logged = open_memstream(&log, &log_len);
	int ret = -ENOMEM;

	if (text[0] == '\0' && logged) {
		/* A client was only finding out whether the program runs: log nothing. */
		fputs("the request is empty\n", logged);
		ret = -EINVAL;
	} else if (request.answer && logged) {
		vn_log_copy_to(logged);
		pthread_mutex_lock(&rt->control.lock);
		ret = dispatch(&request, root);
		pthread_mutex_unlock(&rt->control.lock);
		vn_log_copy_to(NULL);
	}
	if (request.answer)
		fclose(request.answer);
	if (logged)
		fclose(logged);
	if (ret < 0) {
		vn_reply_free(reply);
		reply->text = log ? describe_error(ret, log, log_len) : NULL;
		reply->len = reply->text ? strlen(reply->text) : 0;
	}
	free(log);
	json_decref(root);
}

bool
vn_reply_next(struct vn_reply *reply)
{
	struct vn_sequel *sequel = reply->sequel;
	FILE *piece;

	free(reply->text);
	reply->text = NULL;
	piece = sequel ? open_memstream(&reply->text, &reply->len) : NULL;
	if (!piece)
		return false;
	if (!sequel->write(sequel, piece)) {
		sequel->free(sequel);
		reply->sequel = NULL;
	}
	return fclose(piece) == 0;
}

void
vn_reply_free(struct vn_reply *reply)
{
	free(reply->text);
	if (reply->sequel)
		reply->sequel->free(reply->sequel);
	*reply = (struct vn_reply){0};
}
