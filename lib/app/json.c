/* SPDX-License-Identifier: BSD-3-Clause */
#include "json.h"

#include <jansson.h>

/* Every program's report has these, in this order, whether or not it can drop for such a reason. */
static const char *const format_1_drops[] = {
	"rx_missed",        "rx_errors",        "rx_oversize",      "rx_filtered",
	"rx_abandoned",     "tx_full",          "tx_link_down",     "tx_oversize",
	"tx_errors",        "tx_unread",        "past_count",       "replay_oversize",
	"replay_truncated", "replay_link_type", "replay_damaged",   "punt_limited",
	"punt_full",        "kni_down",         "kni_errors",       "kni_overflow",
	"tx_no_buffer",     "switch_malformed", "switch_vlan",      "switch_spoofed",
	"switch_reflected", "switch_no_output", "capture_full",     "switch_isolated",
	"switch_disabled",  "policed",          "flood_limited",    "filter_denied",
	"bond_inactive",    "vxlan_oversize",   "vxlan_unresolved", "vxlan_unlisted",
	"vxlan_malformed",
};

/* Before the owners register theirs. */
__attribute__((constructor(101))) static void
register_format_1_drops(void)
{
	for (size_t i = 0; i < RTE_DIM(format_1_drops); i++)
		vn_drop_register(format_1_drops[i]);
}

/* An interface's name need not be UTF-8, but JSON must be. */
json_t *
vn_json_text(const char *bytes)
{
	json_t *string = json_string(bytes);
	char *ascii = string ? NULL : strdup(bytes);

	if (!ascii)
		return string;
	for (char *at = ascii; *at != '\0'; at++)
		if ((unsigned char)*at > 127)
			*at = '?';
	string = json_string(ascii);
	free(ascii);
	return string;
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
with_counts(json_t *object, const struct vn_snapshot *snapshot)
{
	add_counters(object, vn_counter_names, snapshot->counts, 0, VN_FIRST_DROP);
	add_counters(child(object, "drops"), vn_counter_names, snapshot->counts, VN_FIRST_DROP,
		     vn_counter_count);
	return object;
}

static json_t *
with_groups(json_t *owner, const struct vn_stats *stats)
{
	VN_FOREACH_GROUP (group, stats) {
		json_t *object = child(owner, group->section);
		uint64_t values[VN_GROUP_SIZE];

		if (group->key)
			object = child(object, group->key);
		else if (group->interface)
			json_object_set_new(object, "name", vn_json_text(group->interface));
		vn_group_read(group, values);
		add_counters(object, group->names, values, 0, VN_GROUP_SIZE);
	}
	return owner;
}

json_t *
vn_json_label(const struct vn_port *port)
{
	return vn_json_text(port->spec->label ?: "");
}

json_t *
vn_json_port(const struct vn_port *port)
{
	json_t *object = json_pack("{s:o, s:o, s:i}", "name", vn_json_text(port->name), "label",
				   vn_json_label(port), "port", port->number);
	struct vn_snapshot snapshot;

	vn_stats_read(&port->stats, &snapshot);
	return with_groups(with_counts(object, &snapshot), &port->stats);
}

json_t *
vn_json_report(const struct vn_runtime *rt,
	       json_t *(*describe)(const struct vn_runtime *rt, const struct vn_port *port))
{
	json_t *ports = json_array(), *root;

	VN_FOREACH_PORT (port)
		json_array_append_new(ports, describe ? describe(rt, port) : vn_json_port(port));
	root = json_pack("{s:s, s:s, s:o, s:f, s:o}", "app", rt->app->schema.name, "version",
			 VECNET_VERSION, "instance", vn_json_text(rt->instance.name), "seconds",
			 (double)vn_counted_time(rt) / VN_SECOND, "ports", ports);
	if (rt->port_user)
		json_object_set_new(
			root, "removed",
			with_counts(json_pack("{s:I}", "ports", (json_int_t)rt->removed_ports),
				    &rt->removed));
	return with_groups(root, &rt->stats);
}

int
vn_json_write(struct vn_runtime *rt)
{
	struct vn_output *output = &rt->json;
	int ret = vn_output_open(output);
	json_t *root;
	char *dump;

	if (ret < 0)
		return ret;
	root = vn_json_report(rt, NULL);
	if (rt->app->describe)
		rt->app->describe(root);
	dump = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	if (!dump || vn_output_write(output, dump, strlen(dump)) < strlen(dump) ||
	    vn_output_write(output, "\n", 1) < 1)
		ret = vn_failure("cannot write %s: %m", output->path);
	free(dump);
	json_decref(root);
	return ret < 0 ? ret : vn_output_close(output);
}
