/* SPDX-License-Identifier: BSD-3-Clause */

/* "container add", "del", "list" and "restore". */
#include <libgen.h>
#include <unistd.h>

#include "container.h"
#include "util/text.h"

/* Why its last start failed, or null. */
static json_t *
failure_of(const char *name)
{
	char path[PATH_MAX], text[4096] = "";
	FILE *file;

	snprintf(path, sizeof(path), FAILURE_PREFIX "%s", name);
	file = fopen(path, "re");
	if (file) {
		text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
		fclose(file);
	}
	vn_make_printable(text, "\n");
	return (text[0] ? json_string(text) : NULL) ?: json_null();
}

/* What a script gets. "port" is the switch's, or NULL. */
static json_t *
describe(const char *name, const json_t *record, json_t *port)
{
	const bool kernel = is_kernel(record);

	return json_pack(
		"{s:s, s:s, s:s, s:s++, s:O?, s:O?, s:s+, s:s++, s:O?, s:s, s:o}", "name", name,
		"kind", kernel ? "kernel" : "link", "device", text_at(record, "device"), "inside",
		kernel ? "" : "vecring:", text_at(record, "inside"), kernel ? "" : "/eth0", "mac",
		json_object_get(record, "mac"), "directory", json_object_get(record, "directory"),
		"cdi", CDI_KIND "=", name, "lxc", CONTAINER_DIR "/", name, ".conf", "port",
		json_object_get(port, "port"), "link",
		json_object_size(record) == 0 ? "damaged"
		: port                        ? link_of(port)
					      : "missing",
		"failure", failure_of(name));
}

static void
show_container(const json_t *container, const json_t *record)
{
	printf("%s is port %lld, and inside it is %s%s%s\n", text_at(container, "name"),
	       number_at(container, "port"), text_at(container, "inside"),
	       *text_at(container, "mac") ? ", with the MAC " : "", text_at(container, "mac"));
	printf("  Podman:  podman run --device %s ...\n", text_at(container, "cdi"));
	printf("  Docker:  docker run --device %s ...  (untested)\n", text_at(container, "cdi"));
	printf("  LXC:     lxc.include = %s\n", text_at(container, "lxc"));
	if (is_kernel(record))
		puts("If the container fails to start, 'vecnet-ctl container list' says why.");
	if (json_object_get(json_object_get(record, "keys"), "private"))
		puts("An unprivileged LXC container or rootless Podman needs owner=, with the host's id for its user.");
}

static enum status
refuse_damaged(const struct options *options, const char *name)
{
	return fail(
		options, BAD_INPUT,
		CONTAINER_DIR
		"/%s.json is damaged, or of a later release: run 'vecnet-ctl container del %s', and add it again",
		name, name);
}

/* The hook of a kernel interface must find this same switch. */
static void
note_switch(const struct options *options, json_t *record, const json_t *configuration)
{
	char *path = realpath(text_at(configuration, "socket"), NULL);

	json_object_update_new(record, json_pack("{s:s*, s:s*}", "instance", options->instance,
						 "socket", options->socket ? path : NULL));
	json_object_set_new(record, "sockets", json_string(path ? dirname(path) : ""));
	free(path);
}

static enum status
check_mtu(const struct options *options, const json_t *record, const json_t *configuration)
{
	const long long most = number_at(configuration, "mtu");

	if (number_at(record, "mtu") <= most)
		return DONE;
	return fail(
		options, BAD_INPUT,
		"its MTU of %lld is over the switch's %lld: lower mtu=, or raise the switch's --mtu",
		number_at(record, "mtu"), most);
}

static void
warn_of_twins(const json_t *record)
{
	const json_t *own = json_object_get(record, "keys");
	json_t *records = load_records(), *other;
	const char *name;

	json_object_foreach (records, name, other) {
		const json_t *keys = json_object_get(other, "keys");

		if (strcmp(name, text_at(record, "name")) != 0 && *text_at(own, "ip") &&
		    strcmp(text_at(own, "ip"), text_at(keys, "ip")) == 0 &&
		    strcmp(text_at(own, "vlan"), text_at(keys, "vlan")) == 0)
			fprintf(stderr, "vecnet-ctl: %s has the same address in that VLAN\n", name);
	}
	json_decref(records);
}

static enum status
add(const struct options *options, json_t *record, const json_t *old, const json_t *configuration)
{
	const char *name = text_at(record, "name");
	json_t *port = NULL, *container;
	enum status status;
	bool added = false;

	if (is_kernel(record))
		note_switch(options, record, configuration);
	status = apply_port(options, record, old, &added) ?: write_container_files(options, record);
	if (status != DONE && added && !old) {
		tell_switch(options, "port del", text_at(record, "device"), NULL, &port);
		remove_container_files(options, name);
	}
	status = status ?: find_port(options, record, &port);
	container = describe(name, record, port);
	if (status == DONE && options->json)
		print_json(json_incref(container));
	else if (status == DONE)
		show_container(container, record);
	if (status == DONE && !json_is_true(json_object_get(configuration, "keeps_state")))
		fputs("vecnet-ctl: the switch will forget this port when it stops: start it with --state\n",
		      stderr);
	if (status == DONE)
		warn_of_twins(record);
	json_decref(container);
	json_decref(port);
	return status;
}

enum status
run_container_add(const struct options *options)
{
	char *keys = join_keys(options->words + 1, options->count - 1);
	json_t *record, *old = NULL, *configuration = NULL;
	const char *name = options->words[0];
	enum status status = plan_container(options, name, keys ?: "", &record);

	if (status == DONE)
		old = load_record(name);
	if (old && json_object_size(old) == 0)
		status = refuse_damaged(options, name);
	status = status ?: tell_switch(options, "config show", NULL, NULL, &configuration) ?: check_mtu(options, record, configuration) ?: check_writable(options) ?: add(options, record, old, configuration);
	json_decref(configuration);
	json_decref(record);
	json_decref(old);
	free(keys);
	return status;
}

/* A master leaves these for its peer's sake. Anything else there is not ours to remove. */
static void
remove_link_directory(const char *directory)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/eth0.mac", directory);
	unlink(path);
	rmdir(directory);
}

static enum status
delete_container(const struct options *options, const char *name, const json_t *record)
{
	json_t *list, *port, *each, *deleted = NULL;
	enum status status = tell_switch(options, "port list", NULL, NULL, &list);
	size_t i;

	port = port_of(list, record);
	json_array_foreach (json_object_get(list, "ports"), i, each)
		if (json_object_size(record) == 0 && strcmp(text_at(each, "label"), name) == 0)
			port = each;
	if (port)
		status = tell_switch(options, "port del", text_at(port, "name"), NULL, &deleted);
	if (status == DONE && *text_at(record, "directory"))
		remove_link_directory(text_at(record, "directory"));
	if (status == DONE && is_kernel(record))
		delete_veth(options, record);
	status = status ?: remove_container_files(options, name);
	if (status == DONE && options->json)
		print_json(describe(name, record, port));
	else if (status == DONE)
		printf("deleted %s\n", name);
	json_decref(deleted);
	json_decref(list);
	return status;
}

enum status
run_container_del(const struct options *options)
{
	const char *name = options->words[0];
	enum status status = check_container_name(options, name);
	json_t *record = status == DONE ? load_record(name) : NULL;

	if (status == DONE && !record) {
		json_t *error = json_pack("{s:s++, s:i, s:s}", "error", "no container is '", name,
					  "': 'vecnet-ctl container list' shows them", "status",
					  BAD_INPUT, "code", "not_found");

		status = fail_as_told(options, error);
		json_decref(error);
	}
	status = status ?: check_writable(options) ?: delete_container(options, name, record);
	json_decref(record);
	return status;
}

static void
show_containers(const json_t *containers)
{
	const json_t *each;
	struct table table;
	size_t i;

	table_begin(&table, "lrllll", "name\tport\tlink\tinside\tMAC\tdevice");
	json_array_foreach (containers, i, each) {
		table_cell(&table, "%s", text_at(each, "name"));
		table_cell(&table, json_is_integer(json_object_get(each, "port")) ? "%lld" : "-",
			   number_at(each, "port"));
		table_cell(&table, "%s", text_at(each, "link"));
		table_cell(&table, "%s", text_at(each, "inside"));
		table_cell(&table, "%s", text_at(each, "mac"));
		table_cell(&table, "%s", text_at(each, "device"));
	}
	table_end(&table, stdout);
	json_array_foreach (containers, i, each) {
		if (strcmp(text_at(each, "link"), "missing") == 0)
			printf("%s has no port on this switch: repeat its 'container add'\n",
			       text_at(each, "name"));
		if (*text_at(each, "failure"))
			printf("%s failed to start:\n%s", text_at(each, "name"),
			       text_at(each, "failure"));
	}
}

enum status
run_container_list(const struct options *options)
{
	json_t *records = load_records(), *containers = json_array(), *list, *record;
	const enum status status = tell_switch(options, "port list", NULL, NULL, &list);
	const char *name;

	json_object_foreach (records, name, record)
		json_array_append_new(containers, describe(name, record, port_of(list, record)));
	if (status == DONE && options->json)
		print_json(json_pack("{s:O}", "containers", containers));
	else if (status == DONE)
		show_containers(containers);
	json_decref(containers);
	json_decref(records);
	json_decref(list);
	return status;
}

enum status
run_container_restore(const struct options *options)
{
	json_t *records = load_records(), *record;
	enum status status = json_object_size(records) > 0 ? check_writable(options) : DONE;
	const bool writable = status == DONE;
	const char *name;

	json_object_foreach (records, name, record)
		if (writable)
			status = (json_object_size(record) > 0 ? write_cdi_file(options, record)
							       : refuse_damaged(options, name))
					 ?: status;
	if (status == DONE && options->json)
		print_json(json_pack("{s:I}", "restored", (json_int_t)json_object_size(records)));
	json_decref(records);
	return status;
}
