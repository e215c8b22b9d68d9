/* SPDX-License-Identifier: BSD-3-Clause */

/* Changing an ethdev while it runs. */
#include "ethdev.h"

/* A driver that lacks a switch has nothing to switch. */
static int
unless_unsupported(int ret)
{
	return ret == -ENOTSUP ? 0 : ret;
}

int
vn_ethdev_set_mtu(struct vn_port *port, uint32_t mtu)
{
	return rte_eth_dev_set_mtu(vn_ethdev(port)->id, mtu);
}

int
vn_ethdev_set_up(struct vn_port *port, bool up)
{
	const uint16_t id = vn_ethdev(port)->id;

	return unless_unsupported(up ? rte_eth_dev_set_link_up(id) : rte_eth_dev_set_link_down(id));
}

/* ethdev changes none of the addresses that it is given, though it does not say const. */

static int
set_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	return rte_eth_dev_default_mac_addr_set(vn_ethdev(port)->id, (struct rte_ether_addr *)mac);
}

static int
add_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	return rte_eth_dev_mac_addr_add(vn_ethdev(port)->id, (struct rte_ether_addr *)mac, 0);
}

static int
remove_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	return rte_eth_dev_mac_addr_remove(vn_ethdev(port)->id, (struct rte_ether_addr *)mac);
}

static int
set_multicast(struct vn_port *port, const struct rte_ether_addr *macs, unsigned int count)
{
	return rte_eth_dev_set_mc_addr_list(vn_ethdev(port)->id,
					    count ? (struct rte_ether_addr *)macs : NULL, count);
}

static int
set_promiscuous(struct vn_port *port, bool on)
{
	const uint16_t id = vn_ethdev(port)->id;

	return unless_unsupported(on ? rte_eth_promiscuous_enable(id)
				     : rte_eth_promiscuous_disable(id));
}

static int
set_all_multicast(struct vn_port *port, bool on)
{
	const uint16_t id = vn_ethdev(port)->id;

	return unless_unsupported(on ? rte_eth_allmulticast_enable(id)
				     : rte_eth_allmulticast_disable(id));
}

const struct vn_filter_ops vn_ethdev_filters = {
	.set_mac = set_mac,
	.add_mac = add_mac,
	.remove_mac = remove_mac,
	.set_multicast = set_multicast,
	.set_promiscuous = set_promiscuous,
	.set_all_multicast = set_all_multicast,
};
