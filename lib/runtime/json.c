/* SPDX-License-Identifier: BSD-3-Clause */

/* The object that --json writes. Scripts rely on its keys: add to them, and change none. */
#include <jansson.h>

#include "runtime.h"

/* An interface's name need not be UTF-8, but JSON must be. */
json_t *
vn_json_text(const char *bytes)
{
	json_t *string = json_string(bytes);
	char ascii[4096];

	if (string)
		return string;
	snprintf(ascii, sizeof(ascii), "%s", bytes);
	for (char *at = ascii; *at != '\0'; at++)
		if ((unsigned char)*at > 127)
			*at = '?';
	return json_string(ascii);
}

static void
add_counters(json_t *object, const char *const *names, const uint64_t *values, unsigned int first,
	     unsigned int end)
{
	for (unsigned int i = first; i < end && names[i]; i++)
		json_object_set_new(object, names[i], json_integer((json_int_t)values[i]));
}

static json_t *
child(json_t *parent, const char *key)
{
	if (!json_object_get(parent, key))
		json_object_set_new(parent, key, json_object());
	return json_object_get(parent, key);
}

static json_t *
with_counts(json_t *object, const uint64_t *counts)
{
	add_counters(object, vn_counter_names, counts, 0, VN_FIRST_DROP);
	add_counters(child(object, "drops"), vn_counter_names, counts, VN_FIRST_DROP, VN_COUNTERS);
	return object;
}

static void
add_group(json_t *owner, const struct vn_group *group, const uint64_t *values)
{
	json_t *object = child(owner, group->section);

	if (group->key)
		object = child(object, group->key);
	else if (group->interface)
		json_object_set_new(object, "name", vn_json_text(group->interface));
	add_counters(object, group->names, values, 0, VN_GROUP_SIZE);
}

static json_t *
with_groups(json_t *object, const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
	    const struct vn_port *port)
{
	for (unsigned int i = 0; i < snapshot->group_count; i++)
		if (rt->groups[i].port == port)
			add_group(object, &rt->groups[i], snapshot->groups[i]);
	return object;
}

json_t *
vn_json_port(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
	     const struct vn_port *port)
{
	json_t *object =
		json_pack("{s:o, s:i}", "name", vn_json_text(port->name), "port", port->number);

	return with_groups(with_counts(object, snapshot->ports[port - rt->ports]), rt, snapshot,
			   port);
}

json_t *
vn_json_report(const struct vn_runtime *rt, const struct vn_snapshot *snapshot)
{
	json_t *ports = json_array(), *root;

	VN_FOREACH_PORT (port, rt)
		json_array_append_new(ports, vn_json_port(rt, snapshot, port));
	root = json_pack("{s:s, s:s, s:o, s:f, s:o}", "app", rt->app->name, "version",
			 VECNET_VERSION, "instance", vn_json_text(rt->instance.name), "seconds",
			 (double)snapshot->time / VN_SECOND, "ports", ports);
	if (rt->changes_ports)
		json_object_set_new(
			root, "removed",
			with_counts(json_pack("{s:I}", "ports", (json_int_t)rt->removed.ports),
				    rt->removed.counts));
	return with_groups(root, rt, snapshot, NULL);
}

int
vn_json_write(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
	      struct vn_output *output)
{
	json_t *root = vn_json_report(rt, snapshot);
	char *dump;
	int ret = 0;

	if (rt->app->describe)
		rt->app->describe(rt, root);
	dump = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	if (!dump || vn_output_write(output, dump, strlen(dump)) < strlen(dump) ||
	    vn_output_write(output, "\n", 1) < 1)
		ret = vn_failure("cannot write %s: %m", output->path);
	free(dump);
	json_decref(root);
	return ret < 0 ? ret : vn_output_close(output);
}
