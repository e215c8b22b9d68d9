/* SPDX-License-Identifier: BSD-3-Clause */

/* Matching keys to ports, for both modes, and mirroring the ports by them. */
#include "l2fwd.h"

/* Applies "PORT,key..." to "keys", and leaves the PORT in "text". */
static bool
read_options(struct port_keys *keys, char *text, const char *typed, struct vn_value *value)
{
	if (snprintf(text, VN_MAX_PORT_TEXT, "%s", typed) >= VN_MAX_PORT_TEXT)
		return vn_reject(value, "too long: use under %d bytes", VN_MAX_PORT_TEXT);
	if (!port_keys_take(keys, text, value))
		return false;
	return (strchr(typed, ',') && !strchr(text, ',')) ||
	       vn_reject(value,
			 "use a port's number or name, and then keys from vlan, trunk, uplink, "
			 "static, check-source, max-macs and mirror, such as 0,vlan=10");
}

bool
port_options_parse(struct vn_value *value)
{
	struct port_keys unused = {0};
	char text[VN_MAX_PORT_TEXT];

	return read_options(&unused, text, value->text, value) &&
	       (vn_words_add(value->field, value->text, strlen(value->text)) ||
		vn_reject(value, "too many: use under %d", VN_MAX_WORDS));
}

int
ports_match_keys(struct vn_runtime *rt, struct l2fwd *l2fwd, unsigned int first_named)
{
	memmove(l2fwd->keys + first_named, l2fwd->keys,
		rt->settings.ports.count * sizeof(l2fwd->keys[0]));
	memset(l2fwd->keys, 0, first_named * sizeof(l2fwd->keys[0]));

	for (int i = 0; i < l2fwd->port_options.count; i++) {
		const char *typed = l2fwd->port_options.word[i];
		char text[VN_MAX_PORT_TEXT];
		const struct vn_port *port;
		struct vn_value value;

		snprintf(text, sizeof(text), "%.*s", (int)strcspn(typed, ","), typed);
		port = vn_port_lookup(rt, text);
		if (!port)
			return vn_bad_input("correct --port-options '%.600s'", typed);
		if (!read_options(&l2fwd->keys[port - rt->ports], text, typed, &value))
			return vn_bad_input("--port-options '%.600s': %s", typed, value.problem);
	}
	VN_FOREACH_PORT (port, rt) {
		const struct port_keys *keys = &l2fwd->keys[port - rt->ports];

		if (keys->switch_key && l2fwd->mode != MODE_SWITCH)
			return vn_bad_input("%s: %s is for a switch: add --mode switch", port->name,
					    keys->switch_key);
		if (keys->mirror && !has_mirror(l2fwd))
			return vn_bad_input(
				"%s has a mirror key, and there is no mirror: add --mirror",
				port->name);
	}
	return 0;
}

void
watch_port(const struct l2fwd *l2fwd, struct vn_port *port, const struct port_keys *keys)
{
	const uint64_t choice = keys->mirror ?: l2fwd->mirror_direction ?: DIRECTIONS_BOTH;

	vn_mirror_watch(&l2fwd->mirror, port, choice & DIRECTIONS_BOTH);
}
