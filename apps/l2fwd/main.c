/* SPDX-License-Identifier: BSD-3-Clause */
#include "config/commands.h"
#include "config/running.h"
#include "mirroring.h"
#include "pair.h"
#include "port/balance.h"
#include "port_options.h"
#include "switch/switch.h"

static struct options options;

static int
validate(struct vn_runtime *rt)
{
	/* A service sends this in either mode. */
	static const struct vn_command pair_commands[] = {{"restore", 0, 0, command_restore}, {0}};
	const int ret = options_check(&options, &rt->settings);

	if (ret < 0)
		return ret;
	vn_port_policy.makes_interfaces = options.punt.on;
	options.punt.netdev.owner = rt->settings.instance;
	rt->physical_addresses = vn_netdev_needs_physical_addresses(&options.punt.netdev);
	rt->large_heap = vn_netdev_needs_large_heap(&options.punt.netdev);
	if (options.mode == MODE_SWITCH) {
		switch_validate(rt, &options);
		return running_read_state(rt, &options);
	}
	rt->commands = pair_commands;
	vn_port_policy.promiscuous = options.promiscuous;
	return 0;
}

static int
plan_pairs(void)
{
	struct vn_specs specs;
	int ret;

	vn_specs_of_ports(&specs);
	ret = port_options_apply(&options.port_options, &specs);
	FOREACH_SPEC (spec, &specs)
		ret = ret ?: port_keys_refuse_switch_keys(spec);
	if (ret == 0 && options.punt.on)
		ret = punt_plan(&options.punt);
	ret = ret ?: pair_plan(&options) ?: mirroring_plan(&options);
	FOREACH_SPEC (spec, &specs) {
		ret = ret ?: mirroring_validate(spec) ?: mirroring_prepare(spec->port);
		mirroring_follow(spec->port);
	}
	return ret;
}

static int
plan_switch(struct vn_runtime *rt)
{
	const int ret =
		options.punt.on ? vn_host_port_open(&options.punt.netdev, rt->settings.schema) : 0;

	return ret ?: mirroring_plan(&options) ?: running_plan(rt, &options) ?: switch_plan(&options);
}

static int
plan(struct vn_runtime *rt)
{
	vn_balance_start();
	return options.mode == MODE_SWITCH ? plan_switch(rt) : plan_pairs();
}

static int
open_interfaces(struct vn_runtime *rt __rte_unused)
{
	return options.mode == MODE_SWITCH ? running_open(&options) : punt_open();
}

static int
finish(struct vn_runtime *rt __rte_unused)
{
	running_finish();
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
			 .port_keys_size = sizeof(struct port_keys),
			 .free_port_keys = port_keys_free},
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
