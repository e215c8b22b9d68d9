/* SPDX-License-Identifier: BSD-3-Clause */

/* --kni: a kernel interface on each port, for its control traffic. */
#include "l2fwd.h"

bool
punt_parse(struct vn_value *value)
{
	struct kernel_options *options = value->field;
	struct vn_kni_error error;

	options->rules_given = true;
	return vn_punt_rules_parse(&options->rules, value->text, &error) == 0 ||
	       vn_reject(value, "%s", error.text);
}

int
kernel_check(struct kernel_options *options, bool mac_updating)
{
	const char *stray = options->rules_given          ? "--punt"
			    : options->bridge.backend     ? "--kni-backend"
			    : options->bridge.names.count ? "--kni-name"
							  : NULL;

	if (stray && !options->on)
		return vn_bad_input("%s needs kernel interfaces: add --kni", stray);
	options->bridge.punt = &options->rules;
	options->bridge.punt_by_ip = mac_updating;
	return 0;
}

int
kernel_plan(struct vn_runtime *rt, const struct kernel_options *options)
{
	uint64_t chains = RTE_ETH_RX_OFFLOAD_SCATTER;
	int ret = 0;

	/* Offloads and chains would cost a NIC its vector paths, and any port may be an output. */
	VN_FOREACH_PORT (port, rt)
		if (port->kind != VN_PORT_VECRING)
			chains = 0;
	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++) {
		if (rt->ports[i].kind == VN_PORT_VECRING)
			vn_port_use_offloads(&rt->ports[i], chains, VN_BRIDGE_TX_OFFLOADS);
		ret = vn_bridge_plan(rt, &rt->ports[i], &options->bridge, -1);
	}
	return ret;
}

int
kernel_open(struct vn_runtime *rt)
{
	int ret = vn_bridges_open(rt);

	/* The kernel's frames share queue 0, so they must be sent by the worker that has it. */
	for (unsigned int worker = 0; worker < rte_lcore_count(); worker++)
		for (const struct vn_task *task = rt->workers[worker].tasks; ret == 0 && task;
		     task = task->next)
			if (task->txq->id == 0 && task->txq->port->bridge)
				ret = vn_bridge_add_sender(task->txq->port->bridge, 0, worker);
	return ret;
}
