/* SPDX-License-Identifier: BSD-3-Clause */

/* Applying an interface's settings to its port, on the control thread and without stopping it. */
#include "bridge.h"

/* Filters do not apply to AF_PACKET, whose driver would change the machine's own interface. */
static bool
has_filters(const struct vn_bridge *bridge)
{
	return bridge->port->kind != VN_PORT_KERNEL && bridge->port->kind != VN_PORT_HOST;
}

/* A driver that lacks a switch has nothing to switch. */
static int
unless_unsupported(int ret)
{
	return ret == -ENOTSUP ? 0 : ret;
}

static int
set_up(void *context, bool up)
{
	const struct vn_bridge *bridge = context;
	const uint16_t id = bridge->port->id;

	/* A port that forwards, or has other interfaces, must go on. */
	if (bridge->options->punt || bridge->next || bridge->port->kind == VN_PORT_KERNEL)
		return 0;
	return unless_unsupported(up ? rte_eth_dev_set_link_up(id) : rte_eth_dev_set_link_down(id));
}

static int
set_mtu(void *context, uint32_t mtu)
{
	const struct vn_bridge *bridge = context;
	struct vn_port *port = bridge->port;

	if (mtu > port->max_mtu)
		vn_log("%s takes an MTU of up to %u while running; to try more, start with --mtu %u",
		       port->name, port->max_mtu, mtu);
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
	const struct vn_bridge *bridge = context;
	struct rte_ether_addr copy = *mac;

	if (!has_filters(bridge))
		return 0;
	/* ethdev refuses an address that it has as an added one. */
	if (lists(&bridge->added, mac))
		rte_eth_dev_mac_addr_remove(bridge->port->id, &copy);
	return rte_eth_dev_default_mac_addr_set(bridge->port->id, &copy);
}

static int
set_promiscuous(void *context, bool on)
{
	const struct vn_bridge *bridge = context;
	const uint16_t id = bridge->port->id;

	if (!has_filters(bridge) || bridge->rt->promiscuous)
		return 0;
	return unless_unsupported(on ? rte_eth_promiscuous_enable(id)
				     : rte_eth_promiscuous_disable(id));
}

static int
set_all_multicast(void *context, bool on)
{
	const struct vn_bridge *bridge = context;
	const uint16_t id = bridge->port->id;

	if (!has_filters(bridge))
		return 0;
	return unless_unsupported(on ? rte_eth_allmulticast_enable(id)
				     : rte_eth_allmulticast_disable(id));
}

static int
set_unicast(void *context, const struct vn_kni_macs *macs)
{
	struct vn_bridge *bridge = context;
	struct vn_kni_macs *added = &bridge->added;
	int ret = 0;

	if (!has_filters(bridge))
		return 0;
	for (unsigned int i = 0; i < added->count; i++)
		if (!lists(macs, &added->mac[i]))
			rte_eth_dev_mac_addr_remove(bridge->port->id, &added->mac[i]);
	*added = *macs;
	/* ethdev passes over one that it has already. */
	for (unsigned int i = 0; ret == 0 && i < added->count; i++)
		ret = rte_eth_dev_mac_addr_add(bridge->port->id, &added->mac[i], 0);
	return ret;
}

static int
set_multicast(void *context, const struct vn_kni_macs *macs)
{
	const struct vn_bridge *bridge = context;
	struct vn_kni_macs copy = *macs;

	if (!has_filters(bridge))
		return 0;
	return rte_eth_dev_set_mc_addr_list(bridge->port->id, copy.count ? copy.mac : NULL,
					    copy.count);
}

const struct vn_kni_handlers vn_bridge_handlers = {
	.set_up = set_up,
	.set_mtu = set_mtu,
	.set_mac = set_mac,
	.set_promiscuous = set_promiscuous,
	.set_all_multicast = set_all_multicast,
	.set_unicast = set_unicast,
	.set_multicast = set_multicast,
};
