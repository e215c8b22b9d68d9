/* SPDX-License-Identifier: BSD-3-Clause */
#include <jansson.h>

#include "switch.h"

struct addition {
	struct port_keys keys;
	struct member *member; /* once prepared */
};

static int
accept_port(struct vn_port *port, void *context)
{
	struct addition *addition = context;
	const int ret = member_prepare(&the_switch, port, &addition->keys);

	if (ret == 0)
		addition->member = &the_switch.members[port - the_switch.rt->ports];
	return ret;
}

static int
add_port(const struct vn_request *request)
{
	const char *typed = request->arguments[0];
	char text[VN_MAX_PORT_TEXT];
	struct vn_value value = {.text = text};
	struct addition addition = {0};
	struct vn_port_spec spec = {0};
	struct vn_port *port;
	int ret;

	if (snprintf(text, sizeof(text), "%s", typed) >= (int)sizeof(text))
		return vn_bad_input("the port's text is too long: use under %zu bytes",
				    sizeof(text));
	if (!port_keys_take(&addition.keys, text, &value) || !vn_port_spec_parse(&spec, &value))
		return vn_bad_input("'%.600s': %s", typed, value.problem);
	if (vn_workers_check(request->rt) < 0)
		return -EIO;
	ret = vn_port_add(request->rt, &spec, accept_port, &addition, &port);
	if (ret < 0) {
		if (addition.member)
			member_cancel(addition.member);
		return ret;
	}
	member_join(&the_switch, addition.member, true);
	vn_log("%s is added as port %u", port->name, port->number);
	return vn_answer(request, vn_describe_port(request->rt, port));
}

static int
delete_port(const struct vn_request *request)
{
	struct vn_runtime *rt = request->rt;
	struct vn_port *port = vn_port_lookup(rt, request->arguments[0]);
	struct member *member;
	json_t *last;

	if (!port)
		return -EINVAL;
	if (port->send_only || port->kind == VN_PORT_HOST)
		return vn_bad_input("%s lasts as long as the switch: restart without %s",
				    port->name, port->send_only ? "--mirror" : "--kni");
	if (vn_workers_check(rt) < 0)
		return -EIO;
	member = &the_switch.members[port - rt->ports];
	member_leave(&the_switch, member);
	vn_port_stop(port);
	port->link_up = false;
	last = vn_describe_port(rt, port);
	vn_log("port %u (%s) is deleted", port->number, port->name);
	vn_port_remove(rt, port);
	member_cancel(member);
	return vn_answer(request, last);
}

/* [port PORT] [vlan ID] */
static int
read_filter(const struct vn_request *request, struct table_filter *filter)
{
	static const struct vn_option vlan_option = {.parse = vn_parse_number, .max = NO_VLAN - 1};

	*filter = (struct table_filter){UINT32_MAX, NO_VLAN};
	for (unsigned int i = 0; i < request->count; i += 2) {
		const char *word = request->arguments[i], *text = request->arguments[i + 1];
		const struct vn_port *port;
		uint64_t vlan;

		if (text && strcasecmp(word, "port") == 0) {
			port = vn_port_lookup(request->rt, text);
			if (!port)
				return -EINVAL;
			filter->ports = 1U << (port - request->rt->ports);
		} else if (text && strcasecmp(word, "vlan") == 0) {
			if (vn_option_set(&vlan_option, &vlan, text, "vlan") < 0)
				return -EINVAL;
			filter->vlan = vlan;
		} else {
			return vn_bad_input("'%.100s': use 'port PORT', 'vlan ID' or both", word);
		}
	}
	return 0;
}

static int
show_table(const struct vn_request *request)
{
	struct table_filter filter;
	const int ret = read_filter(request, &filter);

	return ret ?: table_list(&the_switch, filter, request);
}

static int
flush_table(const struct vn_request *request)
{
	struct table_filter filter;
	const int ret = read_filter(request, &filter);

	if (ret < 0)
		return ret;
	return vn_answer(request, json_pack("{s:I}", "flushed",
					    (json_int_t)table_flush(&the_switch, filter, false)));
}

const struct vn_command switch_commands[] = {
	{"port add", 1, 1, add_port},
	{"port del", 1, 1, delete_port},
	{"fdb show", 0, 4, show_table},
	{"fdb flush", 0, 4, flush_table},
	{0},
};
