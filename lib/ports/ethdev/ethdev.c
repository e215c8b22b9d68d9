/* SPDX-License-Identifier: BSD-3-Clause */
#include "ethdev.h"

#include <pthread.h>
#include <sys/epoll.h>

#include <rte_bus_vdev.h>
#include <rte_dev.h>

#include "ports/link/view.h"
#include "sched/stop.h"

#define RSS_FIELDS (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

/* A NIC's queues share one mask register, and its driver does not lock it. */
static pthread_mutex_t interrupt_lock = PTHREAD_MUTEX_INITIALIZER;

bool
vn_ethdev_find(const char *device, uint16_t *id)
{
	RTE_ETH_FOREACH_DEV (*id) {
		struct rte_eth_dev_info info;

		if (rte_eth_dev_info_get(*id, &info) == 0 &&
		    strcmp(rte_dev_name(info.device), device) == 0)
			return true;
	}
	return false;
}

/* The hotplug call takes only 128 bytes of arguments in DPDK 24.11, so this does not use it. */
int
vn_ethdev_create_vdev(struct vn_port *port, const char *device, const char *arguments)
{
	const struct vn_port_spec *spec = port->spec;

	if (rte_vdev_init(device, arguments) == 0 && vn_ethdev_find(device, &vn_ethdev(port)->id))
		return 0;
	return vn_bad_key(spec->section, VN_DRIVERS_KEYS,
			  "-i '%s%s%s': DPDK refused it: check the driver's name and its "
			  "arguments, and that no other port has this name",
			  spec->name, spec->arguments[0] ? "," : "", spec->arguments);
}

/* A link that is never started touches nothing, and refuses no more than a NIC. */
static int
create_placeholder(struct vn_port *port, const char *name __rte_unused,
		   const char *arguments __rte_unused)
{
	char device[32];

	snprintf(device, sizeof(device), "net_vecring_port%u", port->number);
	return vn_ethdev_create_vdev(port, device, "domain=check,link=check");
}

/* Any other driver may have a vector path, which gives nothing when asked for under 4 frames. */
static bool
receives_any_count(const char *driver)
{
	static const char *const drivers[] = {"net_af_packet", "net_null", "net_pcap", "net_ring",
					      "net_vecring"};

	for (size_t i = 0; i < RTE_DIM(drivers); i++)
		if (strcmp(driver, drivers[i]) == 0)
			return true;
	return false;
}

static int
read_limits(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	struct rte_eth_dev_info info;
	const int ret = rte_eth_dev_info_get(ethdev->id, &info);

	if (ret < 0)
		return vn_failure("%s: cannot query the port: %s", port->name, rte_strerror(-ret));
	port->limits = (struct vn_port_limits){
		.rx_queues = info.max_rx_queues,
		.tx_queues = info.max_tx_queues,
		.mtu = RTE_MIN((uint32_t)info.max_mtu,
			       info.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN),
		.rx_offloads = info.rx_offload_capa,
		.tx_offloads = info.tx_offload_capa,
		.segments = info.tx_desc_lim.nb_seg_max,
		.step = receives_any_count(info.driver_name) ? 1 : 4,
		.has_rings = true,
		.has_speed = true,
	};
	port->node = rte_eth_dev_socket_id(ethdev->id);
	rte_eth_macaddr_get(ethdev->id, &port->mac);
	ethdev->can_spread = info.flow_type_rss_offloads & RSS_FIELDS;
	ethdev->needs_tx_queue = true;
	return 0;
}

static int
make_slot(const struct vn_port *port)
{
	if (rte_eth_dev_count_total() < VN_MAX_DEVICES || vn_view_evict())
		return 0;
	return vn_fail(VN_FULL, port->spec->section, "",
		       "%s: too many ports: DPDK here takes %d devices, and only a switch's links "
		       "need none",
		       port->name, VN_MAX_DEVICES);
}

int
vn_ethdev_open(struct vn_port *port, const char *device,
	       int (*create)(struct vn_port *port, const char *device, const char *arguments),
	       const char *arguments)
{
	struct vn_ethdev *ethdev = port->device = calloc(1, sizeof(*ethdev));
	int ret = 0;

	if (!ethdev)
		return vn_no_memory();
	if (vn_port_policy.dry_run && !port->type->traits.lossless)
		create = create_placeholder;
	/* The EAL's scan may have found a NIC that the user names. */
	if (port->spec->found)
		rte_eth_dev_get_port_by_name(port->name, &ethdev->id);
	else if (!port->type->traits.needs_dma || !vn_ethdev_find(device, &ethdev->id))
		ret = make_slot(port) ?: create(port, device, arguments);
	ethdev->exists = ret == 0;
	return ret ?: read_limits(port);
}

void
vn_ethdev_close(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	struct rte_eth_dev_info info;

	if (ethdev && ethdev->exists && rte_eth_dev_info_get(ethdev->id, &info) == 0) {
		rte_eth_dev_close(ethdev->id);
		/* At the exit the EAL removes every device. One PCI function can have several
		 * ports. */
		if (!vn_stopping() && rte_eth_find_next_of(0, info.device) == RTE_MAX_ETHPORTS)
			rte_dev_remove(info.device);
	}
	free(ethdev);
}

static bool
spreads(const struct vn_port *port)
{
	return port->queues > 1 && vn_ethdev(port)->can_spread;
}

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
	if (spreads(port)) {
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf->rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads & RSS_FIELDS;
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
	/* A full receive ring then drops its own frames, in place of holding up the other queues.
	 */
	info.default_rxconf.rx_drop_en |= spreads(port);
	info.default_txconf.offloads = port->tx_offloads;
	for (unsigned int i = 0; ret == 0 && i < port->rx_queues; i++)
		ret = rte_eth_rx_queue_setup(id, i, rx_descriptors, port->node,
					     &info.default_rxconf, port->pool);
	for (unsigned int i = 0; ret == 0 && i < tx_queues_of(port); i++)
		ret = rte_eth_tx_queue_setup(id, i, tx_descriptors, port->node,
					     &info.default_txconf);
	return ret;
}

static uint16_t
receive(void *context, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const struct vn_ethdev_queue *queue = context;

	return rte_eth_rx_burst(queue->port, queue->id, mbufs, wanted);
}

uint16_t
vn_ethdev_send(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_ethdev_queue *queue = context;

	return rte_eth_tx_burst(queue->port, queue->id, mbufs, count);
}

uint16_t
vn_ethdev_prepare(struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count)
{
	return rte_eth_tx_prepare(vn_ethdev(txq->port)->id, txq->id, mbufs, count);
}

bool
vn_ethdev_watch(struct vn_waker *waker, int epoll, bool on)
{
	const struct vn_queue *rxq = vn_waker_queue(waker);

	return rte_eth_dev_rx_intr_ctl_q(vn_ethdev(rxq->port)->id, rxq->id, epoll,
					 on ? RTE_INTR_EVENT_ADD : RTE_INTR_EVENT_DEL, waker) == 0;
}

static void
switch_interrupt(const struct vn_waker *waker, int (*operation)(uint16_t port, uint16_t queue))
{
	const struct vn_queue *rxq = vn_waker_queue(waker);

	pthread_mutex_lock(&interrupt_lock);
	operation(vn_ethdev(rxq->port)->id, rxq->id);
	pthread_mutex_unlock(&interrupt_lock);
}

static void
enable_interrupt(struct vn_waker *waker)
{
	switch_interrupt(waker, rte_eth_dev_rx_intr_enable);
}

static void
disable_interrupt(struct vn_waker *waker)
{
	switch_interrupt(waker, rte_eth_dev_rx_intr_disable);
}

int
vn_ethdev_run(struct vn_port *port)
{
	static const struct vn_waker_ops interrupts = {
		.watch = vn_ethdev_watch, .arm = enable_interrupt, .disarm = disable_interrupt};
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const int ret = set_up_queues(port) ?: rte_eth_dev_start(ethdev->id);

	if (ret < 0)
		return ret;
	ethdev->running = true;
	for (unsigned int i = 0; i < port->queues; i++) {
		ethdev->queues[i] = (struct vn_ethdev_queue){.port = ethdev->id, .id = i};
		port->txq[i].burst = vn_ethdev_send;
		port->txq[i].context = &ethdev->queues[i];
	}
	for (unsigned int i = 0; i < port->rx_queues; i++) {
		port->rxq[i].burst = receive;
		port->rxq[i].context = &ethdev->queues[i];
		if (ethdev->conf.intr_conf.rxq && rte_eth_dev_rx_intr_disable(ethdev->id, i) == 0)
			port->rxq[i].waker.ops = &interrupts;
	}
	return 0;
}

int
vn_ethdev_start_queues(struct vn_port *port)
{
	/*
	 * ixgbe gives queue N vector N + 1, yet masks vector N for it, so a busy queue silences the
	 * one before. Without MSI-X all share one event, which wakes only the first worker to watch
	 * it.
	 */
	const bool interrupts = !vn_port_policy.busy_poll && !spreads(port);
	int ret = vn_ethdev_configure(port, interrupts) ?: vn_ethdev_run(port);

	/* No capability tells whether a port has interrupts: under uio it has too few vectors. */
	if (ret < 0 && interrupts) {
		vn_log("%s: trying again without interrupts", port->name);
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
	if (!vn_port_policy.promiscuous && port->follows_interface)
		rte_eth_promiscuous_disable(ethdev->id);
	if (!vn_port_policy.promiscuous || rte_eth_promiscuous_get(ethdev->id) == 1)
		return 0;
	ret = rte_eth_promiscuous_enable(ethdev->id);
	ethdev->made_promiscuous = ret == 0;
	if (ret < 0 && ret != -ENOTSUP)
		return vn_failure("%s: cannot enter promiscuous mode: %s", port->name,
				  rte_strerror(-ret));
	return 0;
}

int
vn_ethdev_refuse_start(const struct vn_port *port, int error)
{
	const enum vn_error_code code = error == -EINVAL ? VN_INVALID : VN_FAILED;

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
	if (ethdev->made_promiscuous)
		rte_eth_promiscuous_disable(ethdev->id);
	rte_eth_dev_stop(ethdev->id);
}
