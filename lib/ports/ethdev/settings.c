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
vn_ethdev_set_up(struct vn_port *port, bool up)
{
	const uint16_t id = vn_ethdev(port)->id;

	return unless_unsupported(up ? rte_eth_dev_set_link_up(id) : rte_eth_dev_set_link_down(id));
}

/* Keep the first "kept" of the list, and add these. */
static int
remember(struct vn_macs *list, unsigned int kept, const struct rte_ether_addr *macs,
	 unsigned int count)
{
	struct rte_ether_addr *all = reallocarray(list->mac, kept + count + 1, sizeof(*all));

	if (!all)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++)
		all[kept + i] = macs[i];
	*list = (struct vn_macs){kept + count, all};
	return 0;
}

static void
forget(struct vn_macs *list, const struct rte_ether_addr *mac)
{
	for (unsigned int i = list->count; i-- > 0;)
		if (rte_is_same_ether_addr(&list->mac[i], mac))
			list->mac[i] = list->mac[--list->count];
}

/* ethdev changes none of the addresses that it is given, though it does not say const. */

static int
set_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);

	return rte_eth_dev_default_mac_addr_set(ethdev->id, (struct rte_ether_addr *)mac)
		       ?: remember(&ethdev->own, 0, mac, 1);
}

static int
add_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);

	forget(&ethdev->added, mac);
	return rte_eth_dev_mac_addr_add(ethdev->id, (struct rte_ether_addr *)mac, 0)
		       ?: remember(&ethdev->added, ethdev->added.count, mac, 1);
}

static int
remove_mac(struct vn_port *port, const struct rte_ether_addr *mac)
{
	forget(&vn_ethdev(port)->added, mac);
	return rte_eth_dev_mac_addr_remove(vn_ethdev(port)->id, (struct rte_ether_addr *)mac);
}

static int
set_multicast(struct vn_port *port, const struct rte_ether_addr *macs, unsigned int count)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);

	return rte_eth_dev_set_mc_addr_list(ethdev->id,
					    count ? (struct rte_ether_addr *)macs : NULL, count)
		       ?: remember(&ethdev->groups, 0, macs, count);
}

/* ethdev itself restores the two promiscuous modes. */
void
vn_ethdev_restore_filters(struct vn_port *port)
{
	const struct vn_ethdev *ethdev = vn_ethdev(port);

	if (ethdev->own.count > 0)
		rte_eth_dev_default_mac_addr_set(ethdev->id, ethdev->own.mac);
	for (unsigned int i = 0; i < ethdev->added.count; i++)
		rte_eth_dev_mac_addr_add(ethdev->id, &ethdev->added.mac[i], 0);
	if (ethdev->groups.count > 0)
		rte_eth_dev_set_mc_addr_list(ethdev->id, ethdev->groups.mac, ethdev->groups.count);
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
