/* SPDX-License-Identifier: BSD-3-Clause */

/* The object that --json writes. Scripts rely on its keys: add to them, and change none. */
#include <jansson.h>

#include "runtime.h"

/* An interface's name need not be UTF-8, but JSON must be. */
json_t *
vn_json_text(const char *bytes)
{
	json_t *string = json_string(bytes);
	char ascii[256];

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
port_object(const struct vn_port *port, const uint64_t *counts)
{
	json_t *object =
		json_pack("{s:o, s:i}", "name", vn_json_text(port->name), "port", port->number);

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

int
vn_json_write(const struct vn_runtime *rt, const struct vn_snapshot *snapshot,
	      struct vn_output *output)
{
	const struct vn_app *app = rt->app;
	json_t *ports = json_array(), *root;
	char *dump;
	int ret = 0;

	for (unsigned int i = 0; i < rt->port_count; i++)
		json_array_append_new(ports, port_object(&rt->ports[i], snapshot->ports[i]));
	root = json_pack("{s:s, s:s, s:o, s:f, s:o}", "app", app->name, "version", VECNET_VERSION,
			 "instance", vn_json_text(rt->instance.name), "seconds",
			 (double)snapshot->time / VN_SECOND, "ports", ports);
	for (unsigned int i = 0; i < snapshot->group_count; i++) {
		const struct vn_group *group = &rt->groups[i];

		add_group(group->port ? json_array_get(ports, group->port - rt->ports) : root,
			  group, snapshot->groups[i]);
	}
	if (app->describe)
		app->describe(rt, root);

	dump = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	if (!dump || vn_output_write(output, dump, strlen(dump)) < strlen(dump) ||
	    vn_output_write(output, "\n", 1) < 1)
		ret = vn_failure("cannot write %s: %m", output->path);
	free(dump);
	json_decref(root);
	return ret < 0 ? ret : vn_output_close(output);
}
