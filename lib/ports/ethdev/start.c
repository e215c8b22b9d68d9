/* SPDX-License-Identifier: BSD-3-Clause */

/* Starting and stopping an ethdev. */
#include "ethdev.h"

static unsigned int
tx_queues_of(const struct vn_port *port)
{
	return vn_port_policy.receive_only && !vn_ethdev(port)->needs_tx_queue ? 0
									       : port->tx_queues;
}

int
vn_ethdev_configure(struct vn_port *port, bool interrupts)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	struct rte_eth_conf *conf = &ethdev->conf;
	struct rte_eth_dev_info info;
	const int ret = rte_eth_dev_info_get(ethdev->id, &info);

	if (ret < 0)
		return ret;
	/* The device of a type that cannot set an MTU keeps its own. */
	conf->rxmode.mtu = port->type->set_mtu ? port->mtu : 0;
	conf->rxmode.offloads = port->rx_offloads;
	conf->txmode.offloads = port->tx_offloads;
	if (port->rx_offloads & RTE_ETH_RX_OFFLOAD_TCP_LRO)
		conf->rxmode.max_lro_pkt_size = info.max_lro_pkt_size;
	if (vn_ethdev_spreads(port)) {
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf->rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads & VN_RSS_FIELDS;
	}
	conf->intr_conf.rxq = interrupts;
	return rte_eth_dev_configure(ethdev->id, port->rx_queues, tx_queues_of(port), conf);
}

static int
set_up_queues(const struct vn_port *port)
{
	uint16_t rx_descriptors = VN_RX_DESCRIPTORS, tx_descriptors = VN_TX_DESCRIPTORS;
	const uint16_t id = vn_ethdev(port)->id;
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(id, &info);

	if (ret == 0)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(id, &rx_descriptors, &tx_descriptors);
	/* A full ring then drops its own frames, and does not hold up the other queues. */
	info.default_rxconf.rx_drop_en |= vn_ethdev_spreads(port);
	info.default_txconf.offloads = port->tx_offloads;
	for (unsigned int i = 0; ret == 0 && i < port->rx_queues; i++)
		ret = rte_eth_rx_queue_setup(id, i, rx_descriptors, port->node,
					     &info.default_rxconf, port->pool);
	for (unsigned int i = 0; ret == 0 && i < tx_queues_of(port); i++)
		ret = rte_eth_tx_queue_setup(id, i, tx_descriptors, port->node,
					     &info.default_txconf);
	return ret;
}

/* With room for tags, as far as the NIC and the mbufs have it. */
static uint32_t
mtu_with_tags(const struct vn_port *port, uint32_t mtu)
{
	const bool chains = port->rx_offloads & RTE_ETH_RX_OFFLOAD_SCATTER;

	return RTE_MAX(mtu, RTE_MIN(mtu + port->limits.tag_room,
				    chains ? port->limits.mtu : port->max_mtu));
}

int
vn_ethdev_tell_mtu(struct vn_port *port, uint32_t mtu)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const uint32_t wanted = mtu_with_tags(port, mtu);
	int ret = rte_eth_dev_set_mtu(ethdev->id, wanted);

	if (ret == -EINVAL && wanted > mtu) {
		ret = rte_eth_dev_set_mtu(ethdev->id, mtu);
		if (ret == 0 && !ethdev->hinted)
			vn_log("%s: the host allows no jumbo frames, so full-size frames with two "
			       "tags are lost: raise the physical port's MTU if you need them",
			       port->title);
		ethdev->hinted |= ret == 0;
	}
	return ret == -ENOTSUP && !ethdev->running ? 0 : ret;
}

/* Its host stops a virtual function that asks for too much, though starting it then succeeds. */
static int
agree_mtu_with_host(struct vn_port *port)
{
	int ret = vn_ethdev_tell_mtu(port, port->mtu);

	if (ret == -EINVAL && vn_port_policy.mtu == 0 && port->mtu > RTE_ETHER_MTU)
		ret = vn_ethdev_tell_mtu(port, port->mtu = RTE_ETHER_MTU);
	return ret == -EINVAL ? -EMSGSIZE : ret;
}

/* Some drivers, such as ENA's, pass an MTU on only when it is set, not when it is configured. */
static int
set_first_mtu(struct vn_port *port)
{
	const struct vn_driver *driver = vn_ethdev(port)->driver;
	const uint32_t shared = port->limits.host_mtu;
	int ret;

	if (driver->virtual_function)
		return agree_mtu_with_host(port);
	if (driver->software || driver->leads_to_nics || !port->type->set_mtu ||
	    (mtu_with_tags(port, port->mtu) == RTE_ETHER_MTU && !shared))
		return 0;
	if (shared && shared != port->mtu)
		vn_log("%s: this changes its kernel interface's MTU too, from %u to %u",
		       port->title, shared, port->mtu);
	ret = vn_ethdev_tell_mtu(port, port->mtu);
	if (ret < 0 && vn_port_policy.mtu)
		vn_log("%s: its driver took an MTU of %u, and then would not set it: %s",
		       port->title, port->mtu, rte_strerror(-ret));
	return 0;
}

int
vn_ethdev_start_device(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const int ret = set_up_queues(port) ?: rte_eth_dev_start(ethdev->id);

	ethdev->running = ret == 0;
	return ret;
}

static void
log_paths(const struct vn_port *port)
{
	const struct vn_ethdev *ethdev = vn_ethdev(port);
	struct rte_eth_burst_mode rx, tx;

	if (vn_driver_paths(ethdev->driver, ethdev->id, &rx, &tx))
		vn_log("port %u (%s): %s receive, %s transmit", port->number, port->title, rx.info,
		       tx.info);
}

int
vn_ethdev_run(struct vn_port *port)
{
	const int ret = set_first_mtu(port) ?: vn_ethdev_start_device(port);

	if (ret < 0)
		return ret;
	vn_ethdev_bind_queues(port);
	vn_ethdev_bind_wakers(port);
	log_paths(port);
	return 0;
}

int
vn_ethdev_start_queues(struct vn_port *port)
{
	const bool interrupts = vn_ethdev_wants_interrupts(port);
	int ret = vn_ethdev_configure(port, interrupts) ?: vn_ethdev_run(port);

	/* No capability tells whether a port has interrupts: under uio it has too few vectors. */
	if (ret < 0 && ret != -EMSGSIZE && interrupts) {
		vn_log("%s: trying again without interrupts", port->title);
		ret = vn_ethdev_configure(port, false) ?: vn_ethdev_run(port);
	}
	return ret;
}

int
vn_ethdev_set_promiscuous_mode(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	int ret;

	/* A vecring port starts promiscuous, and a new interface does not. */
	if (!vn_port_is_promiscuous(port) && port->follows_interface)
		rte_eth_promiscuous_disable(ethdev->id);
	if (!vn_port_is_promiscuous(port) || rte_eth_promiscuous_get(ethdev->id) == 1)
		return 0;
	ret = rte_eth_promiscuous_enable(ethdev->id);
	ethdev->made_promiscuous = ret == 0;
	/* A host may well agree to this, and not do it. */
	if (ethdev->driver->virtual_function)
		vn_log("%s is a virtual function: expect only the frames for its own addresses, unless "
		       "the host can make it promiscuous, which an 82599 cannot",
		       port->title);
	else if (ret == -ENOTSUP && port->type->traits.on_a_wire)
		vn_log("%s has refused promiscuous mode: expect only the frames for its own addresses",
		       port->title);
	else if (ret < 0 && ret != -ENOTSUP)
		return vn_failure("%s: cannot enter promiscuous mode: %s", port->name,
				  rte_strerror(-ret));
	return 0;
}

int
vn_ethdev_refuse_start(const struct vn_port *port, int error)
{
	const enum vn_error_code code = error == -EINVAL ? VN_INVALID : VN_FAILED;

	if (error == -EMSGSIZE)
		return vn_bad_key(port->spec->section, "mtu", VN_HOST_REFUSED_MTU, port->name,
				  port->mtu);
	return vn_fail(code, port->spec->section, "", "%s: cannot start the port: %s", port->name,
		       rte_strerror(-error));
}

void
vn_ethdev_stop(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);

	if (!ethdev->running)
		return;
	ethdev->running = false;
	vn_ethdev_final_counters(port);
	/* A paused port is about to start again, in the same mode. */
	if (ethdev->made_promiscuous && !ethdev->queues[0].paused)
		rte_eth_promiscuous_disable(ethdev->id);
	rte_eth_dev_stop(ethdev->id);
}
