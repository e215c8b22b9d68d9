/* SPDX-License-Identifier: BSD-3-Clause */
#include "punt.h"

bool
punt_parse(struct vn_value *value)
{
	struct punt_options *options = value->field;
	struct vn_kni_error error;

	options->rules_given = value->adds = true;
	return vn_punt_rules_parse(&options->rules, value->text, &error) == 0 ||
	       vn_reject(value, "%s", error.text);
}

int
punt_validate(struct punt_options *options, bool mac_updating)
{
	const char *stray = options->rules_given          ? "punt"
			    : options->offload            ? "kni-offload"
			    : options->netdev.backend     ? "kni-backend"
			    : options->netdev.names.count ? "kni-name"
							  : NULL;

	if (stray && !options->on)
		return vn_bad_option(stray, "--%s needs kernel interfaces: add --kni", stray);
	options->netdev.punt = &options->rules;
	options->netdev.punt_by_ip = mac_updating;
	return 0;
}

int
punt_plan(const struct punt_options *options)
{
	uint64_t chains = RTE_ETH_RX_OFFLOAD_SCATTER;
	int ret = 0;

	/* Offloads and chains would cost a NIC its vector paths, and any port may be an output. */
	VN_FOREACH_PORT (port)
		if (!port->type->traits.software_offloads)
			chains = 0;
	VN_FOREACH_PORT (port) {
		if (port->type->traits.software_offloads || options->offload)
			vn_port_use_offloads(port, chains, VN_NETDEV_TX_OFFLOADS);
		ret = ret ?: vn_netdev_add(port, &options->netdev, -1);
	}
	return ret;
}

int
punt_open(void)
{
	int ret = vn_netdevs_open();

	/* The kernel's frames share queue 0, so they must be sent by the worker that has it. */
	VN_FOREACH_PORT (port)
		if (ret == 0 && vn_netdevs[port->id])
			ret = vn_netdev_add_sender(vn_netdevs[port->id], 0,
						   port->txq->waker.task->worker);
	return ret;
}
