/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "ctl.h"
#include "vecring/core/endpoint.h"

/* The instance that has the other end, or else the process's name, or null. */
static json_t *
name_peer(json_t *programs, long long pid)
{
	char path[64], command[32] = "";
	const json_t *program;
	const char *name;
	FILE *file;

	json_object_foreach (programs, name, program)
		if (pid != 0 && number_at(program, "pid") == pid)
			return json_string(name);
	snprintf(path, sizeof(path), "/proc/%lld/comm", pid);
	file = fopen(path, "re");
	if (file && fgets(command, sizeof(command), file))
		command[strcspn(command, "\n")] = '\0';
	if (file)
		fclose(file);
	return (command[0] ? json_string(command) : NULL) ?: json_null();
}

static void
add_ends(json_t *links, json_t *programs)
{
	const json_t *program, *port;
	const char *name;
	size_t i;

	json_object_foreach (programs, name, program) {
		json_array_foreach (json_object_get(program, "ports"), i, port) {
			json_t *end = json_copy(json_object_get(port, "vecring"));

			if (!end)
				continue;
			json_object_update_new(
				end, json_pack("{s:s, s:O?, s:I, s:I, s:o}", "program", name,
					       "label", json_object_get(port, "label"), "port",
					       number_at(port, "port"), "queues",
					       number_at(port, "queues"), "peer",
					       name_peer(programs, number_at(end, "peer_pid"))));
			json_array_append_new(links, end);
		}
	}
}

/* To connect and ask would take the place of the link's real peer. */
static void
add_if_unlisted(const char *name, void *links)
{
	const json_t *end;
	size_t i;

	json_array_foreach (links, i, end)
		if (strcmp(text_at(end, "link"), name) == 0)
			return;
	json_array_append_new(links, json_pack("{s:s, s:s, s:b}", "link", name, "state", "unknown",
					       "master", true));
}

/* So that a link's ends are neighbours, with its master first. */
static int
by_link(const void *a, const void *b)
{
	const json_t *left = *(const json_t *const *)a, *right = *(const json_t *const *)b;

	return strverscmp(text_at(left, "link"), text_at(right, "link"))
		       ?: json_is_true(json_object_get(right, "master")) -
				  json_is_true(json_object_get(left, "master"));
}

static void
show_links(const json_t *links)
{
	const size_t count = json_array_size(links);
	const json_t *ends[count + 1];
	struct table table;

	for (size_t i = 0; i < count; i++)
		ends[i] = json_array_get(links, i);
	qsort((void *)ends, count, sizeof(void *), by_link);
	table_begin(&table, "lllllrrrl",
		    "link\tend\tprogram\tstate\tpeer\tqueues\trx fill\ttx fill\tlabel");
	for (size_t i = 0; i < count; i++) {
		const json_t *end = ends[i];
		const bool known = json_object_get(end, "program"),
			   joined = number_at(end, "peer_pid") != 0;

		table_cell(&table, "%s", text_at(end, "link"));
		table_cell(&table,
			   json_is_true(json_object_get(end, "master")) ? "master" : "client");
		table_cell(&table, "%s", known ? text_at(end, "program") : "-");
		table_cell(&table, "%s", text_at(end, "state"));
		table_cell(&table, joined ? "%s[%lld]" : "-", text_at(end, "peer"),
			   number_at(end, "peer_pid"));
		table_cell(&table, known ? "%lld" : "-", number_at(end, "queues"));
		table_cell(&table, known ? "%.0f%%" : "-", 100 * real_at(end, "rx_fill"));
		table_cell(&table, known ? "%.0f%%" : "-", 100 * real_at(end, "tx_fill"));
		table_cell(&table, "%s", text_at(end, "label"));
	}
	table_end(&table, stdout);
}

enum status
run_links(const struct options *options)
{
	json_t *programs = ask_everyone(options), *links = json_array();

	add_ends(links, programs);
	if (!options->instance && !options->socket)
		vecring_each_master(add_if_unlisted, links);
	if (options->json)
		print_json(json_pack("{s:O}", "links", links));
	else
		show_links(links);
	json_decref(links);
	json_decref(programs);
	return DONE;
}
