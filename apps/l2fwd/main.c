/* SPDX-License-Identifier: BSD-3-Clause */
#include "l2fwd.h"

#define FIELD(name) offsetof(struct l2fwd, name)

static struct l2fwd l2fwd = {.ports_per_lcore = 1, .push_back = PUSH_BACK_DEFAULT};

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
	{"mode", 0, "pair", "forward between pairs of ports (the default)",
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
	{"push-back", 0, "SECONDS", "wait this long for a stuck output (default: 0.5)",
	 vn_parse_seconds, FIELD(push_back), 0, 3600 * VN_SECOND},
	{"kni", 0, NULL, "give each port a kernel interface for its control traffic",
	 vn_parse_bool, FIELD(kernel.on), 0, 0},
	{"kni-name", 0, "IFNAME", "once for each port, in order (default: vEth<port>)",
	 vn_parse_bridge_name, FIELD(kernel.bridge.names), 0, 0},
	{"kni-backend", 0, "NAME", "how the interfaces are made: tap (the default)",
	 vn_parse_bridge_backend, FIELD(kernel.bridge.backend), 0, 0},
	{"punt", 0, "RULES", "such as no-stp,icmp=100pps or 'dns:udp port 53' (repeatable)",
	 punt_parse, FIELD(kernel), 0, 0},
	{0},
};
/* clang-format on */

static int
check(struct vn_runtime *rt)
{
	/* A command line that dpdk-l2fwd would accept keeps that program's defaults. */
	bool as_dpdk = rt->settings.ports.count == 0 && !l2fwd.kernel.on;

	if (l2fwd.mac_updating == MAC_UPDATING_DEFAULT)
		l2fwd.mac_updating = as_dpdk ? MAC_UPDATING_ON : MAC_UPDATING_OFF;
	rt->promiscuous = l2fwd.promiscuous || !as_dpdk;
	return kernel_check(&l2fwd.kernel, l2fwd.mac_updating == MAC_UPDATING_ON);
}

static int
plan(struct vn_runtime *rt)
{
	int ret = l2fwd.kernel.on ? kernel_plan(rt, &l2fwd.kernel) : 0;

	return ret < 0 ? ret : pair_plan(rt, &l2fwd);
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.name = "l2fwd",
		.summary = "Forward frames between ports.",
		.options = options,
		.state = &l2fwd,
		.check = check,
		.plan = plan,
		.open = kernel_open,
		.finish = vn_bridges_finish,
	};

	vn_punt_rules_init(&l2fwd.kernel.rules);
	return vn_main(&app, argc, argv);
}
