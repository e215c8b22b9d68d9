/* SPDX-License-Identifier: BSD-3-Clause */

/* Applying an interface's settings to its port, on the control thread and without stopping it. */
#include "netdev.h"

static const struct vn_filter_ops *
filters_of(const struct vn_netdev *netdev)
{
	return netdev->port->type->filters;
}

static int
set_up(void *context, bool up)
{
	const struct vn_netdev *netdev = context;
	struct vn_port *port = netdev->port;

	/* A port that forwards, or has other interfaces, must go on. */
	if (netdev->options->punt || netdev->next || !port->type->set_up)
		return 0;
	return port->type->set_up(port, up);
}

static int
set_mtu(void *context, uint32_t mtu)
{
	const struct vn_netdev *netdev = context;
	struct vn_port *port = netdev->port;

	if (mtu > port->limits.mtu && port->limits.mtu > 0)
		vn_log("%s takes an MTU of at most %u", port->title, port->limits.mtu);
	else if (mtu > port->max_mtu)
		vn_log("%s takes an MTU of up to %u while running; to try more, start with --mtu %u",
		       port->title, port->max_mtu, mtu);
	return vn_port_set_mtu(port, mtu);
}

static bool
lists(const struct vn_kni_macs *macs, const struct rte_ether_addr *mac)
{
	for (unsigned int i = 0; i < macs->count; i++)
		if (rte_is_same_ether_addr(&macs->mac[i], mac))
			return true;
	return false;
}

static int
set_mac(void *context, const struct rte_ether_addr *mac)
{
	const struct vn_netdev *netdev = context;

	if (!filters_of(netdev))
		return 0;
	/* ethdev refuses an address that it has as an added one. */
	if (lists(&netdev->added, mac))
		filters_of(netdev)->remove_mac(netdev->port, mac);
	return filters_of(netdev)->set_mac(netdev->port, mac);
}

static int
set_promiscuous(void *context, bool on)
{
	const struct vn_netdev *netdev = context;

	if (!filters_of(netdev) || vn_port_policy.promiscuous)
		return 0;
	return filters_of(netdev)->set_promiscuous(netdev->port, on);
}

static int
set_all_multicast(void *context, bool on)
{
	const struct vn_netdev *netdev = context;

	return filters_of(netdev) ? filters_of(netdev)->set_all_multicast(netdev->port, on) : 0;
}

static int
set_unicast(void *context, const struct vn_kni_macs *macs)
{
	struct vn_netdev *netdev = context;
	struct vn_kni_macs *added = &netdev->added;
	int ret = 0;

	if (!filters_of(netdev))
		return 0;
	for (unsigned int i = 0; i < added->count; i++)
		if (!lists(macs, &added->mac[i]))
			filters_of(netdev)->remove_mac(netdev->port, &added->mac[i]);
	*added = *macs;
	/* ethdev passes over one that it has already. */
	for (unsigned int i = 0; ret == 0 && i < added->count; i++)
		ret = filters_of(netdev)->add_mac(netdev->port, &added->mac[i]);
	return ret;
}

static int
set_multicast(void *context, const struct vn_kni_macs *macs)
{
	const struct vn_netdev *netdev = context;

	if (!filters_of(netdev))
		return 0;
	return filters_of(netdev)->set_multicast(netdev->port, macs->mac, macs->count);
}

const struct vn_kni_handlers vn_netdev_handlers = {
	.set_up = set_up,
	.set_mtu = set_mtu,
	.set_mac = set_mac,
	.set_promiscuous = set_promiscuous,
	.set_all_multicast = set_all_multicast,
	.set_unicast = set_unicast,
	.set_multicast = set_multicast,
};
