/* SPDX-License-Identifier: BSD-3-Clause */
#include "mirroring.h"
#include "pair.h"
#include "port/balance.h"
#include "port_options.h"
#include "switch/switch.h"

static struct options options;

static int
validate(struct vn_runtime *rt)
{
	const int ret = options_validate(&options, &rt->settings);

	if (ret < 0)
		return ret;
	rt->physical_addresses = vn_netdev_needs_physical_addresses(&options.punt.netdev);
	rt->large_heap = vn_netdev_needs_large_heap(&options.punt.netdev);
	if (options.mode == MODE_SWITCH)
		switch_validate(rt, &options);
	return 0;
}

static int
plan_pairs(void)
{
	int ret = port_options_apply(&options.port_options);

	VN_FOREACH_PORT (port)
		ret = ret ?: port_keys_refuse_switch_keys(port->spec);
	if (ret == 0 && options.punt.on)
		ret = punt_plan(&options.punt);
	ret = ret ?: pair_plan(&options) ?: mirroring_plan(&options);
	VN_FOREACH_PORT (port)
		if (ret == 0 && !port->send_only)
			ret = mirroring_watch(port);
	return ret;
}

static int
plan_switch(void)
{
	const int ret = options.punt.on
				? vn_host_port_open(&options.punt.netdev, sizeof(struct port_keys))
				: 0;

	return ret ?: port_options_apply(&options.port_options) ?: mirroring_plan(&options) ?: switch_plan(&options);
}

static int
plan(struct vn_runtime *rt __rte_unused)
{
	vn_balance_start();
	return options.mode == MODE_SWITCH ? plan_switch() : plan_pairs();
}

static int
open_interfaces(struct vn_runtime *rt __rte_unused)
{
	return options.mode == MODE_SWITCH ? 0 : punt_open();
}

static int
finish(struct vn_runtime *rt __rte_unused)
{
	vn_netdevs_flush();
	return 0;
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.schema =
			{.name = "l2fwd",
			 .summary =
				 "Forward frames between pairs of ports, or switch them by MAC and VLAN.",
			 .options = option_table,
			 .port_keys = port_key_table,
			 .port_keys_size = sizeof(struct port_keys)},
		.options = &options,
		.burst = 128,
		.validate = validate,
		.plan = plan,
		.open = open_interfaces,
		.finish = finish,
	};

	options_init(&options);
	return vn_main(&app, argc, argv);
}
