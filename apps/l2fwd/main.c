/* SPDX-License-Identifier: BSD-3-Clause */
#include "l2fwd.h"

#define FIELD(name) offsetof(struct l2fwd, name)

#define UNSET UINT64_MAX

static struct l2fwd l2fwd = {
	.push_back = PUSH_BACK_DEFAULT, .ageing = UNSET, .spare_devices = UNSET};

/* Two switches share one field, so that the last one given wins. */
static bool
parse_mac_updating(struct vn_value *value)
{
	enum mac_updating *field = value->field;
	bool negated = strncmp(value->option->name, "no-", 3) == 0, on;

	value->field = &on;
	if (!vn_parse_bool(value))
		return false;
	*field = on != negated ? MAC_UPDATING_ON : MAC_UPDATING_OFF;
	return true;
}

/* clang-format off */
static const struct vn_option options[] = {
	{"mode", 0, "pair|switch", "forward between pairs of ports (the default), or learn MACs",
	 vn_parse_choice, FIELD(mode), 0, 0},
	{"portmap", 0, "PAIRS", "such as (0,2),(1,3) (default: neighbours)",
	 portmap_parse, FIELD(portmap), 0, 0},
	{"mac-updating", 0, NULL, "rewrite MACs as dpdk-l2fwd does (default without -i or --kni)",
	 parse_mac_updating, FIELD(mac_updating), 0, 0},
	{"no-mac-updating", 0, NULL, "pass frames unchanged (default with -i or --kni)",
	 parse_mac_updating, FIELD(mac_updating), 0, 0},
	{"promiscuous", 'P', NULL, "receive all frames (default with -i or --kni)",
	 vn_parse_bool, FIELD(promiscuous), 0, 0},
	{"ports-per-lcore", 'q', "N", "receive queues given to each worker in turn (default: 1)",
	 vn_parse_number, FIELD(ports_per_lcore), 1, (uint64_t)VN_MAX_PORTS * VN_MAX_QUEUES},
	{"push-back", 0, "SECONDS", "wait this long for a stuck output (default: 0.5; switch 0)",
	 vn_parse_seconds, FIELD(push_back), 0, 3600 * VN_SECOND},
	{"kni", 0, NULL, "a kernel interface for each port's control traffic, or as a switch port",
	 vn_parse_bool, FIELD(kernel.on), 0, 0},
	{"kni-name", 0, "IFNAME", "once for each port, in order (default: vEth<port>)",
	 vn_parse_bridge_name, FIELD(kernel.bridge.names), 0, 0},
	{"kni-backend", 0, "NAME", "how the interfaces are made: tap (the default), vhost or kni",
	 vn_parse_bridge_backend, FIELD(kernel.bridge.backend), 0, 0},
	{"punt", 0, "RULES", "such as no-stp,icmp=100pps or 'dns:udp port 53' (repeatable)",
	 punt_parse, FIELD(kernel), 0, 0},
	{"port-options", 0, "PORT,KEYS", "vlan=, trunk=, uplink, static=, check-source, max-macs=, mirror=",
	 port_options_parse, FIELD(port_options), 0, 0},
	{"ageing", 0, "SECONDS", "forget a silent MAC after this long; 0 for never (default: 300)",
	 vn_parse_seconds, FIELD(ageing), 0, 28800 * VN_SECOND},
	{"fdb-size", 0, "N", "MACs that the switch can learn (default: 262144)",
	 vn_parse_number, FIELD(fdb_size), 1, 1 << 20},
	{"spare-devices", 0, "N", "keep buffers for this many NICs added later (default: 2)",
	 vn_parse_number, FIELD(spare_devices), 0, VN_MAX_PORTS},
	{"mirror", 0, "PORT", "copy frames to this vecring link while it has a reader",
	 vn_parse_mirror_link, FIELD(mirror.spec), 0, 0},
	{"mirror-direction", 0, DIRECTION_CHOICES, "for ports with no mirror= key (default: both)",
	 vn_parse_choice, FIELD(mirror_direction), 0, 0},
	{"mirror-filter", 0, "EXPRESSION", "copy only what this tcpdump expression matches",
	 vn_parse_filter, FIELD(mirror.filter), 0, 0},
	{0},
};
/* clang-format on */

static bool
take_port_keys(char *text, unsigned int index, struct vn_value *value)
{
	return port_keys_take(&l2fwd.keys[index], text, value);
}

static int
check_pair(struct vn_runtime *rt)
{
	/* A command line that dpdk-l2fwd would accept keeps that program's defaults. */
	const bool as_dpdk = rt->settings.ports.count == 0 && !l2fwd.kernel.on;
	const char *stray = l2fwd.ageing != UNSET          ? "--ageing"
			    : l2fwd.fdb_size               ? "--fdb-size"
			    : l2fwd.spare_devices != UNSET ? "--spare-devices"
							   : NULL;

	if (l2fwd.mac_updating == MAC_UPDATING_DEFAULT)
		l2fwd.mac_updating = as_dpdk ? MAC_UPDATING_ON : MAC_UPDATING_OFF;
	rt->promiscuous = l2fwd.promiscuous || !as_dpdk;
	return stray ? vn_bad_input("%s is for a switch: add --mode switch", stray) : 0;
}

static int
check_switch(struct vn_runtime *rt)
{
	const char *stray = l2fwd.mac_updating == MAC_UPDATING_ON              ? "--mac-updating"
			    : memchr(l2fwd.portmap.paired, true, VN_MAX_PORTS) ? "--portmap"
			    : l2fwd.ports_per_lcore                            ? "-q"
									       : NULL;

	if (stray)
		return vn_bad_input("%s is for pair mode: drop it, or --mode switch", stray);
	if (l2fwd.kernel.bridge.names.count > 1)
		return vn_bad_input("a switch has one kernel interface: give --kni-name once");
	if (l2fwd.ageing == UNSET)
		l2fwd.ageing = 300 * VN_SECOND;
	if (l2fwd.fdb_size == 0)
		l2fwd.fdb_size = 1 << 18;
	/* Buffers are kept for a burst at each port that could be added. */
	if (rt->settings.burst == 0)
		rt->settings.burst = 64;
	for (unsigned int i = 0; l2fwd.port_options.count == 0 && i < rt->settings.ports.count; i++)
		if (port_keys_check(&l2fwd.keys[i], rt->settings.ports.spec[i].name) < 0)
			return -EINVAL;
	rt->changes_ports = true;
	rt->spare_devices = l2fwd.spare_devices == UNSET ? 2 : l2fwd.spare_devices;
	rt->commands = switch_commands;
	return 0;
}

static int
check(struct vn_runtime *rt)
{
	const int ret = l2fwd.mode == MODE_SWITCH ? check_switch(rt) : check_pair(rt);

	if (ret < 0)
		return ret;
	if (!has_mirror(&l2fwd) && (l2fwd.mirror_direction || l2fwd.mirror.filter))
		return vn_bad_input("--mirror-%s needs a mirror: add --mirror PORT",
				    l2fwd.mirror.filter ? "filter" : "direction");
	vn_bridge_check(rt, &l2fwd.kernel.bridge);
	return kernel_check(&l2fwd.kernel, l2fwd.mac_updating == MAC_UPDATING_ON);
}

static int
plan_pairs(struct vn_runtime *rt, unsigned int first_named)
{
	const unsigned int paired = rt->port_count;
	int ret = ports_match_keys(rt, &l2fwd, first_named);

	if (ret == 0 && l2fwd.kernel.on)
		ret = kernel_plan(rt, &l2fwd.kernel);
	if (ret == 0)
		ret = pair_plan(rt, &l2fwd);
	if (ret == 0 && has_mirror(&l2fwd))
		ret = vn_mirror_plan(rt, &l2fwd.mirror);
	for (unsigned int i = 0; ret == 0 && i < paired; i++)
		watch_port(&l2fwd, &rt->ports[i], &l2fwd.keys[i]);
	return ret;
}

static int
plan_switch(struct vn_runtime *rt, unsigned int first_named)
{
	int ret = l2fwd.kernel.on ? vn_bridge_plan_host(rt, &l2fwd.kernel.bridge) : 0;

	if (ret == 0)
		ret = ports_match_keys(rt, &l2fwd, first_named);
	if (ret == 0 && has_mirror(&l2fwd))
		ret = vn_mirror_plan(rt, &l2fwd.mirror);
	return ret < 0 ? ret : switch_plan(rt, &l2fwd);
}

static int
plan(struct vn_runtime *rt)
{
	const unsigned int first_named = rt->port_count - rt->settings.ports.count;

	return l2fwd.mode == MODE_SWITCH ? plan_switch(rt, first_named)
					 : plan_pairs(rt, first_named);
}

static int
open_interfaces(struct vn_runtime *rt)
{
	return l2fwd.mode == MODE_SWITCH ? switch_open(rt) : kernel_open(rt);
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.name = "l2fwd",
		.summary = "Forward frames between pairs of ports, or switch them by MAC and VLAN.",
		.options = options,
		.port_keys = take_port_keys,
		.state = &l2fwd,
		.burst = 128,
		.check = check,
		.plan = plan,
		.open = open_interfaces,
		.finish = vn_bridges_finish,
		.describe_port = switch_describe_port,
	};

	vn_punt_rules_init(&l2fwd.kernel.rules);
	return vn_main(&app, argc, argv);
}
