/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a net_vecring port: probe, configure, start, stop, remove. */
#include <ethdev_vdev.h>

#include "packet/mbuf.h"
#include "port.h"
#include "vecring/core/peer_mac.h"

#define MAX_MTU (VECRING_MAX_FRAME - RTE_ETHER_HDR_LEN)
#define MIN_TSO_LINES 2048 /* a large frame's segments go into the ring at once */

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct vecring_config *config = &vecring_port(dev)->config;

	info->max_rx_queues = VECRING_MAX_QUEUES;
	info->max_tx_queues = VECRING_MAX_QUEUES;
	info->max_mac_addrs = VECRING_MAX_MACS;
	info->min_rx_bufsize = VECRING_LINE;
	/* As ethdev expects, this counts an FCS, although none crosses the link. */
	info->max_rx_pktlen = VECRING_MAX_FRAME + RTE_ETHER_CRC_LEN;
	info->max_mtu = MAX_MTU;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_CHECKSUM |
				RTE_ETH_RX_OFFLOAD_TCP_LRO;
	info->max_lro_pkt_size = info->max_rx_pktlen;
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
				RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
	if (config->lines >= MIN_TSO_LINES)
		info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_TCP_TSO;
	if (config->speed)
		info->speed_capa = RTE_ETH_LINK_SPEED_FIXED |
				   rte_eth_speed_bitflag(config->speed, RTE_ETH_LINK_FULL_DUPLEX);
	return 0;
}

static int
configure(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int
setup_rx_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t descriptors __rte_unused,
	       unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf __rte_unused,
	       struct rte_mempool *pool)
{
	struct vecring_rxq *rxq = &vecring_port(dev)->rxq[id];

	if (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) {
		VECRING_LOG(ERR, dev->data->name, "pool %s has pinned buffers: use a plain one",
			    pool->name);
		return -ENOTSUP;
	}
	rxq->rearm = vn_mbuf_rearm(dev->data->port_id);
	rxq->port = vecring_port(dev);
	rxq->pool = pool;
	rxq->room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
	dev->data->rx_queues[id] = rxq;
	return 0;
}

static int
setup_tx_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t descriptors __rte_unused,
	       unsigned int socket __rte_unused, const struct rte_eth_txconf *conf __rte_unused)
{
	struct vecring_port *port = vecring_port(dev);
	struct vecring_txq *txq = &port->txq[id];

	txq->port = port;
	txq->tuner = vecring_tuner_make(port->config.store);
	dev->data->tx_queues[id] = txq;
	return 0;
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	bool chains = dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	uint32_t max_len = mtu + VECRING_FRAME_OVERHEAD;

	for (unsigned int i = 0; i < dev->data->nb_rx_queues; i++) {
		struct vecring_rxq *rxq = &vecring_port(dev)->rxq[i];

		rxq->max_len = chains ? max_len : RTE_MIN(max_len, rxq->room);
	}
	return 0;
}

static void
set_queue_states(struct rte_eth_dev *dev, uint8_t state)
{
	memset(dev->data->rx_queue_state, state, dev->data->nb_rx_queues);
	memset(dev->data->tx_queue_state, state, dev->data->nb_tx_queues);
}

static int
start(struct rte_eth_dev *dev)
{
	int ret;

	set_mtu(dev, dev->data->mtu);
	ret = vecring_events_start(dev);
	if (ret == 0)
		set_queue_states(dev, RTE_ETH_QUEUE_STATE_STARTED);
	return ret;
}

static int
stop(struct rte_eth_dev *dev)
{
	vecring_events_stop(dev);
	set_queue_states(dev, RTE_ETH_QUEUE_STATE_STOPPED);
	dev->data->dev_started = 0;
	return 0;
}

/* The link writes its state as it changes, so there is nothing to fetch. */
static int
update_link(struct rte_eth_dev *dev __rte_unused, int wait __rte_unused)
{
	return 0;
}

#if RTE_VERSION >= RTE_VERSION_NUM(25, 11, 0, 0)
static int
#else
static uint32_t
#endif
count_rx_queue(void *queue)
{
	return vecring_queue_backlog(&((struct vecring_rxq *)queue)->queue);
}

static int
get_rx_mode(struct rte_eth_dev *dev, uint16_t queue __rte_unused, struct rte_eth_burst_mode *mode)
{
	snprintf(mode->info, sizeof(mode->info), "Vector %s",
		 vecring_isa_names[vecring_port(dev)->config.isa]);
	return 0;
}

static int
get_tx_mode(struct rte_eth_dev *dev, uint16_t queue __rte_unused, struct rte_eth_burst_mode *mode)
{
	const struct vecring_config *config = &vecring_port(dev)->config;

	snprintf(mode->info, sizeof(mode->info), "Vector %s, store=%s",
		 vecring_isa_names[config->isa], vecring_store_names[config->store]);
	return 0;
}

const struct eth_dev_ops vecring_ops = {
	.dev_infos_get = get_info,
	.dev_configure = configure,
	.rx_queue_setup = setup_rx_queue,
	.tx_queue_setup = setup_tx_queue,
	.dev_start = start,
	.dev_stop = stop,
	.dev_close = stop,
	.dev_set_link_up = vecring_link_up,
	.dev_set_link_down = vecring_link_down,
	.link_update = update_link,
	.mtu_set = set_mtu,
	.dev_supported_ptypes_get = vecring_ptypes_list,
	.dev_ptypes_set = vecring_ptypes_choose,
	.rx_burst_mode_get = get_rx_mode,
	.tx_burst_mode_get = get_tx_mode,
	.rx_queue_intr_enable = vecring_rx_intr_enable,
	.rx_queue_intr_disable = vecring_rx_intr_disable,
	.promiscuous_enable = vecring_promiscuous_enable,
	.promiscuous_disable = vecring_promiscuous_disable,
	.allmulticast_enable = vecring_allmulticast_enable,
	.allmulticast_disable = vecring_allmulticast_disable,
	.mac_addr_set = vecring_mac_set,
	.mac_addr_add = vecring_mac_add,
	.mac_addr_remove = vecring_mac_remove,
	.set_mc_addr_list = vecring_multicast_set,
	.stats_get = vecring_stats_get,
	.stats_reset = vecring_stats_reset,
	.xstats_get = vecring_xstats_get,
	.xstats_get_names = vecring_xstats_names,
	.xstats_reset = vecring_stats_reset,
};

static int
close_secondary(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

/* The counters and settings are in DPDK's shared memory. The link and its rings are not. */
static const struct eth_dev_ops secondary_ops = {
	.dev_infos_get = get_info,
	.dev_close = close_secondary,
	.link_update = update_link,
	.dev_supported_ptypes_get = vecring_ptypes_list,
	.rx_burst_mode_get = get_rx_mode,
	.tx_burst_mode_get = get_tx_mode,
	.stats_get = vecring_stats_get,
	.stats_reset = vecring_stats_reset,
	.xstats_get = vecring_xstats_get,
	.xstats_get_names = vecring_xstats_names,
	.xstats_reset = vecring_stats_reset,
};

static uint16_t
refuse_secondary_burst(void *queue __rte_unused, struct rte_mbuf **mbufs __rte_unused,
		       uint16_t count __rte_unused)
{
	static _Atomic bool warned;

	if (!warned && !atomic_exchange(&warned, true))
		VECRING_LOG(ERR, "net_vecring",
			    "a secondary process cannot send or receive on the primary's link: "
			    "pass it frames through an rte_ring, or make it a primary with a link "
			    "of its own");
	return 0;
}

static int
attach_secondary(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	struct rte_eth_dev *dev = rte_eth_dev_attach_secondary(name);

	if (!dev) {
		VECRING_LOG(ERR, name, "the primary process has no such port: give it the --vdev");
		return -ENODEV;
	}
	dev->device = &vdev->device;
	dev->dev_ops = &secondary_ops;
	dev->rx_pkt_burst = refuse_secondary_burst;
	dev->tx_pkt_burst = refuse_secondary_burst;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static void
choose_mac(struct vecring_port *port, uint8_t mac[RTE_ETHER_ADDR_LEN])
{
	const struct vecring_config *config = &port->config;

	port->mac_from_master = !config->has_mac && !config->master;
	vecring_choose_mac(config, mac);
}

/* With room for every queue, so that their counters survive a reconfiguration. */
static struct vecring_port *
allocate_port(void)
{
	struct {
		struct vecring_port port;
		struct vecring_rxq rxq[VECRING_MAX_QUEUES];
		struct vecring_txq txq[VECRING_MAX_QUEUES];
	} *block = rte_zmalloc("vecring", sizeof(*block), alignof(struct vecring_rxq));

	if (!block)
		return NULL;
	block->port.rxq = block->rxq;
	block->port.txq = block->txq;
	block->port.queue_count = VECRING_MAX_QUEUES;
	return &block->port;
}

static int
create_port(struct rte_vdev_device *vdev, const struct vecring_config *config)
{
	struct rte_eth_dev *dev = rte_eth_vdev_allocate(vdev, 0);
	struct rte_eth_dev_data *data;
	struct vecring_port *port;

	if (!dev)
		return -ENOMEM;
	data = dev->data;
	port = data->dev_private = allocate_port();
	data->mac_addrs = rte_calloc("vecring", VECRING_MAX_MACS, sizeof(*data->mac_addrs), 0);
	if (!port || !data->mac_addrs) {
		rte_eth_dev_release_port(dev);
		return -ENOMEM;
	}

	port->dev = dev;
	port->config = *config;
	choose_mac(port, data->mac_addrs->addr_bytes);
	port->sets_ptypes = true;
	port->promiscuous = true;
	data->promiscuous = 1;
	data->numa_node = config->node;
	data->dev_flags |= RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->dev_ops = &vecring_ops;
	dev->rx_pkt_burst = vecring_bursts[config->isa].rx;
	dev->tx_pkt_burst = vecring_bursts[config->isa].tx;
	vecring_port(dev)->mirror = vecring_bursts[config->isa].mirror;
	dev->rx_queue_count = count_rx_queue;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
probe(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	const char *arguments = rte_vdev_device_args(vdev);
	struct vecring_config config;
	struct vecring_error error;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return attach_secondary(vdev);
	if (vecring_config_parse(&config, arguments ? arguments : "", &error) < 0) {
		VECRING_LOG(ERR, name, "%s", error.text);
		return -EINVAL;
	}
	if (config.isa == VECRING_ISA_AUTO)
		config.isa = vecring_isa_best(rte_vect_get_max_simd_bitwidth());
	return create_port(vdev, &config);
}

static int
remove_port(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	/* Closed already. A secondary process still finds the primary's name for it. */
	if (!dev || dev->state == RTE_ETH_DEV_UNUSED)
		return 0;
	dev->dev_ops->dev_close(dev);
	return rte_eth_dev_release_port(dev);
}

static struct rte_vdev_driver driver = {.probe = probe, .remove = remove_port};

RTE_PMD_REGISTER_VDEV(net_vecring, driver);
RTE_PMD_REGISTER_ALIAS(net_vecring, eth_vecring);
RTE_PMD_REGISTER_PARAM_STRING(
	net_vecring,
	"domain=<name> link=<name> master=true|false mac=<address> "
	"socket=<node> dir=<path> lines=<count> isa=auto|sse|avx2|avx512 "
	"store=auto|stream|cached owner=<user> group=<group> mode=<octal> private=true|false "
	"speed=<Mbit/s> peer-mac=<address> max-peer-queues=<count> max-peer-memory=<size>");
