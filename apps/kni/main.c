/* SPDX-License-Identifier: BSD-3-Clause */
#include "kni.h"
#include "ports/bond/bond.h"

#define FIELD(name) offsetof(struct kni, name)

static struct kni kni;

/* clang-format off */
static const struct vn_option options[] = {
	{"name", 0, "IFNAME", "once for each port, in order (default: vEth<port>)",
	 vn_parse_netdev_name, FIELD(netdev.names), 0, 0},
	{"no-offload", 0, NULL, "do checksums and TCP segmentation in software",
	 vn_parse_bool, FIELD(no_offload), 0, 0},
	{"kni-backend", 0, "NAME", "how the interface is made: tap (the default), vhost or kni",
	 vn_parse_netdev_backend, FIELD(netdev.backend), 0, 0},
	{"config", 0, "LIST", "(port,lcore_rx,lcore_tx[,lcore_kthread...]) for each port",
	 placement_parse, FIELD(placements), 0, 0},
	{"promiscuous", 'P', NULL, "receive all frames, whatever the interface asks for",
	 vn_parse_bool, FIELD(promiscuous), 0, 0},
	{"monitor", 'm', NULL, "accepted: the carrier always follows the link",
	 vn_parse_bool, FIELD(monitor), 0, 0},
	{0},
};
/* clang-format on */

static void
announce(struct vn_bond *bond)
{
	const struct vn_netdev *netdev = vn_netdevs[bond->port->id];

	vn_bond_announce(bond, bond->port->mac.addr_bytes, 0);
	for (unsigned int i = 0; i < netdev->added.count; i++)
		vn_bond_announce(bond, netdev->added.mac[i].addr_bytes, 0);
}

static int
validate(struct vn_runtime *rt)
{
	rt->physical_addresses = vn_netdev_needs_physical_addresses(&kni.netdev);
	rt->large_heap = vn_netdev_needs_large_heap(&kni.netdev);
	vn_port_policy.promiscuous = kni.promiscuous;
	vn_port_policy.bonding = vn_port_policy.makes_interfaces = true;
	vn_bond_announcer = announce;
	return 0;
}

static void
choose_offloads(struct vn_port *port)
{
	const bool in_software = port->type->traits.software_offloads;
	const uint64_t rx = RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_SCATTER;

	/* A NIC's LRO does not tell the segment size, which the kernel needs to forward a frame. */
	if (!kni.no_offload)
		vn_port_use_offloads(port,
				     in_software && vn_kni_backend_has_offloads(kni.netdev.backend)
					     ? rx | RTE_ETH_RX_OFFLOAD_TCP_LRO
					     : rx,
				     VN_NETDEV_TX_OFFLOADS);
	else if (in_software) /* chains cost it nothing, and allow any MTU */
		vn_port_use_offloads(port, RTE_ETH_RX_OFFLOAD_SCATTER,
				     RTE_ETH_TX_OFFLOAD_MULTI_SEGS);
	port->accepts_unfinished =
		!kni.no_offload && (!port->type->traits.gives_unfinished ||
				    vn_kni_backend_has_offloads(kni.netdev.backend));
}

static int
plan(struct vn_runtime *rt __rte_unused)
{
	int ret = placement_validate(kni.placements);

	VN_FOREACH_PORT (port)
		choose_offloads(port);
	for (unsigned int i = 0; ret == 0 && i < vn_port_count; i++) {
		struct vn_port *port = vn_ports[i];
		const int numbered = (int)kni.placements[port->number].kernel_threads;

		if (vn_bond_of(port))
			vn_bond_fit(port);
		for (int number = numbered ? 0 : -1;
		     ret == 0 && !port->spec->bond && number < numbered; number++)
			ret = vn_netdev_add(port, &kni.netdev, number);
	}
	return ret;
}

static int
add_tasks(unsigned int index)
{
	const unsigned int queues = vn_port_policy.queues, queue = index % queues;
	struct vn_port *port = vn_ports[index / queues];
	const struct placement *placement = &kni.placements[port->number];
	const unsigned int rx_slot = placement->given ? vn_slot_of(placement->rx_lcore) : index;
	/* After the receivers' slots, so that spare workers are put to use. */
	const unsigned int tx_slot =
		placement->given ? vn_slot_of(placement->tx_lcore) : vn_port_count * queues + index;
	struct vn_bond *bond = vn_bond_of(port);
	int ret = bond || port->spec->bond ? 0 : receiver_add(&port->rxq[queue], rx_slot);

	/* One worker writes to each of the interface's queues, so it has that queue of every
	 * member. */
	for (unsigned int i = 0; bond && i < VN_MAX_BOND_MEMBERS && bond->members[i].port; i++)
		ret = ret ?: receiver_add(&bond->members[i].port->rxq[queue], rx_slot);
	VN_FOREACH_NETDEV (netdev, port)
		ret = ret ?: vn_netdev_add_sender(netdev, queue, tx_slot);
	return ret;
}

static int
open_interfaces(struct vn_runtime *rt __rte_unused)
{
	int ret;

	vn_bonds_gather();
	ret = vn_netdevs_open();
	for (unsigned int i = 0; ret == 0 && i < vn_port_count * vn_port_policy.queues; i++)
		ret = add_tasks(i);
	return ret;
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
			{.name = "kni",
			 .summary =
				 "Give each port a kernel interface that carries all of its traffic.",
			 .options = options},
		.options = &kni,
		.validate = validate,
		.plan = plan,
		.open = open_interfaces,
		.finish = finish,
	};

	return vn_main(&app, argc, argv);
}
