/* SPDX-License-Identifier: BSD-3-Clause */
#include "switch.h"

#include <jansson.h>

#include "bond.h"
#include "config/commands.h"
#include "member.h"
#include "output.h"
#include "table.h"
#include "trace/observe.h"
#include "trace/stream.h"
#include "update.h"

static struct vswitch the_switch;

static int
prepare(struct vn_port *port)
{
	return member_prepare(&the_switch, port);
}

static void
update(void)
{
	update_members(&the_switch);
}

static void
leave(struct vn_port *port)
{
	if (the_switch.members[port->id])
		member_leave(&the_switch, the_switch.members[port->id]);
}

static void
release(struct vn_port *port)
{
	if (the_switch.members[port->id])
		member_release(the_switch.members[port->id]);
}

static void
forget(struct vn_port *port)
{
	if (the_switch.members[port->id])
		member_forget(&the_switch, the_switch.members[port->id]);
}

static void
describe(const struct vn_port *port, json_t *object)
{
	if (the_switch.members[port->id])
		member_describe(&the_switch, the_switch.members[port->id], object);
}

static void
announce(struct vn_bond *bond)
{
	bond_announce(&the_switch, bond);
}

/* [port PORT] [vlan ID] */
static int
read_filter(const struct vn_request *request, struct table_filter *filter)
{
	static const struct vn_option vlan_option = {.max = NO_VLAN - 1};

	*filter = (struct table_filter){NO_PORT, NO_VLAN};
	for (unsigned int i = 0; i < request->count; i += 2) {
		const char *word = request->arguments[i], *text = request->arguments[i + 1];
		uint64_t vlan;
		struct vn_value value = {.option = &vlan_option, .text = text, .field = &vlan};
		struct vn_port *port;

		if (text && strcasecmp(word, "port") == 0) {
			const int ret = vn_port_lookup(text, &port);

			if (ret < 0)
				return ret;
			filter->port = port->id;
		} else if (text && strcasecmp(word, "vlan") == 0) {
			if (!vn_parse_number(&value))
				return vn_bad_option("vlan", "vlan '%.600s': %s", text,
						     value.problem);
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

	return read_filter(request, &filter) ?: table_list(&the_switch, filter, request);
}

static int
flush_table(const struct vn_request *request)
{
	struct table_filter filter;
	const int ret = read_filter(request, &filter);

	if (ret < 0)
		return ret;
	return vn_answer(request, json_pack("{s:I}", "flushed",
					    (json_int_t)table_flush(&the_switch, filter)));
}

static int
trace(const struct vn_request *request)
{
	return stream_start(&the_switch, request, true);
}

static int
capture(const struct vn_request *request)
{
	return stream_start(&the_switch, request, false);
}

void
switch_validate(struct vn_runtime *rt, const struct options *options)
{
	static const struct vn_port_user user = {prepare, update, leave, release, forget, describe};
	static const struct vn_command commands[] = {
		{"port add", 1, 1, command_add},
		{"port set", 2, 2, command_set},
		{"port del", 1, 1, command_delete},
		{"reload", 0, 0, command_reload},
		{"config show", 0, 0, command_show},
		{"restore", 0, 0, command_restore},
		{"trace", 5, 5, trace},
		{"capture", 5, 5, capture},
		{"stream end", 1, 1, stream_end},
		{"fdb show", 0, 4, show_table},
		{"fdb flush", 0, 4, flush_table},
		{0},
	};

	rt->port_user = &user;
	rt->commands = commands;
	vn_port_policy.switching = vn_port_policy.bonding = true;
	vn_bond_announcer = announce;
	vn_port_policy.spare_devices = options->spare_devices;
	/* A frame that leaves both tagged and untagged has two forms, and a trace holds a third. */
	vn_port_policy.bursts_held = 3 * (options->push_back ? MAX_BATCHES : 1);
}

int
switch_plan(const struct options *options)
{
	struct vswitch *sw = &the_switch;

	sw->host = NO_PORT;
	sw->push_back = options->push_back;
	sw->mbuf_burst = options->mbuf_burst;
	return observe_plan() ?: output_plan(sw) ?: table_plan(sw, options->fdb_size, options->ageing);
}
