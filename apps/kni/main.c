/* SPDX-License-Identifier: BSD-3-Clause */
#include "kni.h"
#include "vecring/pmd/rte_pmd_vecring.h"

#define FIELD(name) offsetof(struct kni, name)

static struct kni kni;

/* clang-format off */
static const struct vn_option options[] = {
	{"name", 0, "IFNAME", "once for each port, in order (default: vEth<port>)",
	 vn_parse_bridge_name, FIELD(bridge.names), 0, 0},
	{"no-offload", 0, NULL, "do checksums and TCP segmentation in software",
	 vn_parse_bool, FIELD(no_offload), 0, 0},
	{"kni-backend", 0, "NAME", "how the interface is made: tap (the default), vhost or kni",
	 vn_parse_bridge_backend, FIELD(bridge.backend), 0, 0},
	{"config", 0, "LIST", "(port,lcore_rx,lcore_tx[,lcore_kthread...]) for each port",
	 placement_parse, FIELD(placements), 0, 0},
	{"promiscuous", 'P', NULL, "receive all frames, whatever the interface asks for",
	 vn_parse_bool, FIELD(promiscuous), 0, 0},
	{"monitor", 'm', NULL, "accepted: the carrier always follows the link",
	 vn_parse_bool, FIELD(monitor), 0, 0},
	{0},
};
/* clang-format on */

static int
check(struct vn_runtime *rt)
{
	vn_bridge_check(rt, &kni.bridge);
	rt->promiscuous = kni.promiscuous;
	return 0;
}

static void
choose_offloads(struct vn_port *port)
{
	const uint64_t rx = RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_SCATTER;

	/* A NIC's LRO does not tell the segment size, which the kernel needs to forward a frame. */
	if (!kni.no_offload)
		vn_port_use_offloads(port,
				     port->kind == VN_PORT_VECRING &&
						     vn_kni_backend_has_offloads(kni.bridge.backend)
					     ? rx | RTE_ETH_RX_OFFLOAD_TCP_LRO
					     : rx,
				     VN_BRIDGE_TX_OFFLOADS);
	else if (port->kind == VN_PORT_VECRING) /* chains cost it nothing, and allow any MTU */
		vn_port_use_offloads(port, RTE_ETH_RX_OFFLOAD_SCATTER,
				     RTE_ETH_TX_OFFLOAD_MULTI_SEGS);
	if (!kni.no_offload && port->kind == VN_PORT_VECRING)
		rte_pmd_vecring_accept_unfinished(port->id);
}

static int
plan(struct vn_runtime *rt)
{
	int ret = placement_check(kni.placements, rt);

	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++) {
		struct vn_port *port = &rt->ports[i];
		const int numbered = (int)kni.placements[port->number].kernel_threads;

		choose_offloads(port);
		for (int number = numbered ? 0 : -1; ret == 0 && number < numbered; number++)
			ret = vn_bridge_plan(rt, port, &kni.bridge, number);
	}
	return ret;
}

static int
add_tasks(struct vn_runtime *rt, unsigned int index)
{
	const unsigned int queues = rt->settings.queues, queue = index % queues;
	struct vn_port *port = &rt->ports[index / queues];
	const struct placement *placement = &kni.placements[port->number];
	const unsigned int rx_slot = placement->given ? vn_slot_of(placement->rx_lcore) : index;
	/* After the receivers' slots, so that spare workers are put to use. */
	const unsigned int tx_slot = placement->given ? vn_slot_of(placement->tx_lcore)
						      : rt->port_count * queues + index;
	int ret = receiver_add(rt, &port->rxq[queue], rx_slot);

	for (struct vn_bridge *bridge = port->bridge; ret == 0 && bridge; bridge = bridge->next)
		ret = vn_bridge_add_sender(bridge, queue, tx_slot);
	return ret;
}

static int
open_interfaces(struct vn_runtime *rt)
{
	int ret = vn_bridges_open(rt);

	for (unsigned int i = 0; ret == 0 && i < rt->port_count * rt->settings.queues; i++)
		ret = add_tasks(rt, i);
	return ret;
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.name = "kni",
		.summary = "Give each port a kernel interface that carries all of its traffic.",
		.options = options,
		.state = &kni,
		.check = check,
		.plan = plan,
		.open = open_interfaces,
	};

	return vn_main(&app, argc, argv);
}
