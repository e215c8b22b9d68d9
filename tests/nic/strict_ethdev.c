/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/timerfd.h>
#include <unistd.h>

#include <ethdev_vdev.h>
#include <rte_kvargs.h>
#include <rte_version.h>

#include "strict.h"

#define MAX_FRAME 15872
#define RSS_FIELDS                                                                                 \
	(RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_NONFRAG_IPV4_TCP |                      \
	 RTE_ETH_RSS_NONFRAG_IPV4_UDP | RTE_ETH_RSS_NONFRAG_IPV6_TCP |                             \
	 RTE_ETH_RSS_NONFRAG_IPV6_UDP)

void
strict_require(bool condition, const char *rule)
{
	if (condition)
		return;
	fprintf(stderr, "net_strict: broken rule: %s\n", rule);
	abort();
}

uint64_t
strict_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	const struct rte_eth_desc_lim limits = {
		.nb_min = 64, .nb_max = STRICT_MAX_RING, .nb_align = 8, .nb_seg_max = 40};

	info->max_rx_queues = info->max_tx_queues = STRICT_QUEUES;
	info->max_mac_addrs = 1;
	info->min_rx_bufsize = 1024;
	info->max_rx_pktlen = MAX_FRAME;
	info->max_mtu = MAX_FRAME - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;
	info->rx_desc_lim = info->tx_desc_lim = limits;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_RSS_HASH;
	/* It has no MBUF_FAST_FREE. */
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
				RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM |
				RTE_ETH_TX_OFFLOAD_TCP_TSO;
	info->flow_type_rss_offloads = RSS_FIELDS;
	return 0;
}

static int
succeed(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int
unless_locked(struct rte_eth_dev *dev)
{
	return ((const struct strict *)dev->data->dev_private)->locked ? -EPERM : 0;
}

static int
set_mac(struct rte_eth_dev *dev, struct rte_ether_addr *mac __rte_unused)
{
	return unless_locked(dev);
}

/* A running port cannot start to make chains. */
static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	const struct strict *nic = dev->data->dev_private;

	if (!dev->data->dev_started ||
	    (dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER))
		return 0;
	return mtu + (uint32_t)STRICT_OVERHEAD > nic->rxq[0]->buffer ? -EINVAL : 0;
}

static void
check_ring_size(uint16_t size)
{
	strict_require(rte_is_power_of_2(size), "a ring's size is a power of two");
}

static int
setup_rx_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t size,
	       unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf,
	       struct rte_mempool *pool)
{
	struct strict *nic = dev->data->dev_private;
	struct strict_rxq *rxq = realloc(nic->rxq[id], sizeof(*rxq));

	check_ring_size(size);
	strict_require(rxq, "memory");
	*rxq = (struct strict_rxq){
		.nic = nic,
		.pool = pool,
		.id = id,
		.size = size,
		.buffer = RTE_ALIGN_FLOOR(rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM,
					  1024),
		.drop_en = conf->rx_drop_en,
		.next_frame = id,
	};
	dev->data->rx_queues[id] = nic->rxq[id] = rxq;
	return 0;
}

static int
setup_tx_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t size,
	       unsigned int socket __rte_unused, const struct rte_eth_txconf *conf)
{
	struct strict *nic = dev->data->dev_private;
	struct strict_txq *txq = realloc(nic->txq[id], sizeof(*txq));

	check_ring_size(size);
	strict_require(txq, "memory");
	*txq = (struct strict_txq){
		.nic = nic,
		.size = size,
		.vector = (conf->offloads | dev->data->dev_conf.txmode.offloads) == 0,
	};
	dev->data->tx_queues[id] = nic->txq[id] = txq;
	return 0;
}

/* Frames arrive as the link comes up, so that is when each queue's interrupt fires. */
static void
set_up_interrupts(struct rte_eth_dev *dev)
{
	struct strict *nic = dev->data->dev_private;
	struct rte_intr_handle *handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);

	rte_intr_type_set(handle, RTE_INTR_HANDLE_VDEV);
	rte_intr_efd_counter_size_set(handle, sizeof(uint64_t));
	rte_intr_nb_efd_set(handle, dev->data->nb_rx_queues);
	rte_intr_vec_list_alloc(handle, NULL, dev->data->nb_rx_queues);
	for (int i = 0; i < dev->data->nb_rx_queues; i++) {
		nic->rxq[i]->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
		rte_intr_vec_list_index_set(handle, i, RTE_INTR_VEC_RXTX_OFFSET + i);
		rte_intr_efds_index_set(handle, i, nic->rxq[i]->timer);
	}
	dev->intr_handle = handle;
}

static int
start(struct rte_eth_dev *dev)
{
	struct strict *nic = dev->data->dev_private;
	bool chains = false;

	if (dev->data->dev_conf.intr_conf.rxq && !nic->has_interrupts)
		return -ENOTSUP;
	strict_require(!dev->data->dev_conf.intr_conf.rxq || dev->data->nb_rx_queues == 1,
		       "only a lone receive queue can rely on its interrupt");
	if (dev->data->dev_conf.intr_conf.rxq)
		set_up_interrupts(dev);
	for (int i = 0; i < dev->data->nb_rx_queues; i++) {
		struct strict_rxq *rxq = nic->rxq[i];

		strict_require(rte_pktmbuf_alloc_bulk(rxq->pool, rxq->ring, rxq->size) == 0,
			       "the pool must fill every receive ring");
		chains |= dev->data->mtu + (uint32_t)STRICT_OVERHEAD > rxq->buffer;
	}
	*(nic->rxq[0]->drop_en ? &nic->queue_drops : &nic->stats.imissed) = nic->missed;
	nic->link_up_at = strict_now() + nic->link_delay;
	fprintf(stderr, "%s: %s receive, %s transmit\n", dev->data->name,
		chains ? "scattered" : "vector", nic->txq[0]->vector ? "vector" : "scalar");
	return 0;
}

/* What has not left by now never does. */
static int
stop(struct rte_eth_dev *dev)
{
	struct strict *nic = dev->data->dev_private;

	for (int i = 0; i < dev->data->nb_rx_queues; i++) {
		rte_pktmbuf_free_bulk(nic->rxq[i]->ring, nic->rxq[i]->size);
		if (dev->intr_handle)
			close(nic->rxq[i]->timer);
	}
	for (int i = 0; i < dev->data->nb_tx_queues; i++) {
		struct strict_txq *txq = nic->txq[i];

		strict_run_wire(txq);
		for (; txq->freed != txq->queued; txq->freed++)
			rte_pktmbuf_free(txq->ring[txq->freed % txq->size].mbuf);
	}
	rte_intr_vec_list_free(dev->intr_handle);
	rte_intr_instance_free(dev->intr_handle);
	dev->intr_handle = NULL;
	return 0;
}

static int
close_port(struct rte_eth_dev *dev)
{
	struct strict *nic = dev->data->dev_private;

	if (nic->dumper)
		pcap_dump_close(nic->dumper);
	for (size_t i = 0; i < nic->frame_count; i++)
		free(nic->frames[i].data);
	free(nic->frames);
	for (int i = 0; i < STRICT_QUEUES; i++) {
		free(nic->rxq[i]);
		free(nic->txq[i]);
	}
	return 0;
}

static int
update_link(struct rte_eth_dev *dev, int wait)
{
	const struct strict *nic = dev->data->dev_private;
	bool up = dev->data->dev_started && strict_now() >= nic->link_up_at;
	const struct rte_eth_link link = {.link_speed = up ? RTE_ETH_SPEED_NUM_10G : 0,
					  .link_status = up};

	strict_require(!wait, "the blocking link query can take 9 s");
	return rte_eth_linkstatus_set(dev, &link);
}

/* Staying a moment makes an overlap with another thread likely to show. */
static void
pass_alone(_Atomic int *inside, const char *rule)
{
	strict_require(++*inside == 1, rule);
	usleep(100);
	--*inside;
}

#if RTE_VERSION >= RTE_VERSION_NUM(25, 11, 0, 0)
static int
get_stats(struct rte_eth_dev *dev, struct rte_eth_stats *stats, struct eth_queue_stats *queues)
{
#else
static int
get_stats(struct rte_eth_dev *dev, struct rte_eth_stats *stats)
{
	struct rte_eth_stats *queues = stats;
#endif
	struct strict *nic = dev->data->dev_private;

	pass_alone(&nic->in_stats, "statistics are read from one thread at a time");
	pthread_mutex_lock(&nic->lock);
	for (int i = 0; dev->data->dev_started && i < dev->data->nb_tx_queues; i++)
		strict_run_wire(nic->txq[i]);
	*stats = nic->stats;
	if (queues)
		queues->q_errors[0] = nic->queue_drops;
	pthread_mutex_unlock(&nic->lock);
	return 0;
}

static int
set_timer(struct rte_eth_dev *dev, uint16_t id, uint64_t time)
{
	struct strict *nic = dev->data->dev_private;
	const struct itimerspec timer = {.it_value = {time / 1000000000, time % 1000000000}};

	strict_require(dev->intr_handle, "interrupts must be configured before use");
	pass_alone(&nic->in_interrupts, "interrupts are switched by one thread at a time");
	return timerfd_settime(nic->rxq[id]->timer, TFD_TIMER_ABSTIME, &timer, NULL);
}

static int
enable_interrupt(struct rte_eth_dev *dev, uint16_t id)
{
	const struct strict *nic = dev->data->dev_private;

	/* Edge-triggered: frames that came before this call raise nothing. */
	return set_timer(dev, id, strict_now() < nic->link_up_at ? nic->link_up_at : 0);
}

static int
disable_interrupt(struct rte_eth_dev *dev, uint16_t id)
{
	return set_timer(dev, id, 0);
}

static const struct eth_dev_ops ops = {
	.dev_infos_get = get_info,
	.dev_configure = succeed,
	.rx_queue_setup = setup_rx_queue,
	.tx_queue_setup = setup_tx_queue,
	.dev_start = start,
	.dev_stop = stop,
	.dev_close = close_port,
	.link_update = update_link,
	.stats_get = get_stats,
	.mtu_set = set_mtu,
	.mac_addr_set = set_mac,
	.dev_set_link_up = unless_locked,
	.allmulticast_enable = unless_locked,
	.allmulticast_disable = succeed,
	.promiscuous_enable = unless_locked,
	.promiscuous_disable = succeed,
	.rx_queue_intr_enable = enable_interrupt,
	.rx_queue_intr_disable = disable_interrupt,
};

static void
add_frame(u_char *context, const struct pcap_pkthdr *header, const u_char *data)
{
	struct strict *nic = (struct strict *)context;
	struct strict_frame *frames =
		reallocarray(nic->frames, nic->frame_count + 1, sizeof(*frames));
	uint8_t *copy = malloc(header->caplen);

	strict_require(frames && copy, "memory");
	nic->frames = frames;
	frames[nic->frame_count++] =
		(struct strict_frame){memcpy(copy, data, header->caplen), header->caplen};
}

static uint64_t
get_number(const struct rte_kvargs *arguments, const char *key, uint64_t fallback)
{
	const char *value = rte_kvargs_get(arguments, key);

	return value ? strtoull(value, NULL, 10) : fallback;
}

static void
read_arguments(struct strict *nic, const struct rte_kvargs *arguments)
{
	const char *rx = rte_kvargs_get(arguments, "rx"), *tx = rte_kvargs_get(arguments, "tx");
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = rx ? pcap_open_offline(rx, error) : pcap_open_dead(DLT_EN10MB, UINT16_MAX);

	strict_require(pcap, "rx= names a capture");
	if (rx)
		pcap_loop(pcap, -1, add_frame, (u_char *)nic);
	if (tx)
		nic->dumper = pcap_dump_open(pcap, tx);
	pcap_close(pcap);
	nic->link_delay = get_number(arguments, "link_ms", 100) * 1000000;
	nic->missed = get_number(arguments, "missed", 0);
	nic->has_interrupts = get_number(arguments, "interrupts", 1);
	nic->locked = get_number(arguments, "locked", 0);
}

static int
probe(struct rte_vdev_device *vdev)
{
	static const char *const keys[] = {"rx",         "tx",     "link_ms", "missed",
					   "interrupts", "locked", NULL};
	struct rte_kvargs *arguments = rte_kvargs_parse(rte_vdev_device_args(vdev), keys);
	struct rte_eth_dev *dev = rte_eth_vdev_allocate(vdev, sizeof(struct strict));
	struct strict *nic;

	strict_require(arguments && dev, "valid arguments");
	nic = dev->data->dev_private;
	nic->dev = dev;
	pthread_mutex_init(&nic->lock, NULL);
	read_arguments(nic, arguments);
	rte_kvargs_free(arguments);

	dev->data->mac_addrs = rte_zmalloc(NULL, sizeof(struct rte_ether_addr), 0);
	*dev->data->mac_addrs =
		(struct rte_ether_addr){{0x02, 0x82, 0x59, 0x90, 0, dev->data->port_id}};
	dev->data->dev_flags |= RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->dev_ops = &ops;
	dev->rx_pkt_burst = strict_receive;
	dev->tx_pkt_burst = strict_transmit;
	dev->tx_pkt_prepare = strict_prepare;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static struct rte_vdev_driver driver = {.probe = probe};

RTE_PMD_REGISTER_VDEV(net_strict, driver);
