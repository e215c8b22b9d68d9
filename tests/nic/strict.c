/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * net_strict: a small ethdev with the rules of NICs other than the 82599, which has its model. It
 * receives broadcast frames of 60 bytes, discards what it is sent, and logs each MTU that it is
 * told.
 *
 *   It receives in eights, as the AVX2 paths of i40e, ice, iavf and bnxt do.
 *   It refuses a new MTU while it runs, as i40e, ice and bnxt do.
 *   It learns its MTU only when that is set, and counts from 0 at each start, as ENA does.
 *   It counts a missed frame both in imissed and for its queue, as bnxt and mlx5 do.
 *
 *   frames=N    that arrive on queue 0, at each start
 *   missed=N    frames that found its ring full
 *   iface=NAME  a kernel interface that shares the port, as mlx5's does
 *   locked=1    refuse changes of MAC, filter mode and link
 */
#include <net/if.h>

#include <ethdev_vdev.h>
#include <rte_kvargs.h>
#include <rte_version.h>

#define QUEUES 8
#define STEP 8
#define MAX_MTU 9702

struct strict {
	struct queue {
		struct strict *nic;
		int id;
	} queues[QUEUES];
	struct rte_mempool *pool;
	uint64_t frames, missed;
	unsigned int interface;
	bool locked;
	_Atomic uint64_t received, sent;
};

static struct strict *
nic_of(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

static uint16_t
receive(void *context, struct rte_mbuf **mbufs, uint16_t wanted)
{
	static const uint8_t frame[60] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x02};
	const struct queue *queue = context;
	struct strict *nic = queue->nic;
	const uint16_t count =
		RTE_MIN(RTE_ALIGN_FLOOR(wanted, STEP) + 0UL, nic->frames - nic->received);

	if (queue->id != 0 || rte_pktmbuf_alloc_bulk(nic->pool, mbufs, count) < 0)
		return 0;
	for (uint16_t i = 0; i < count; i++)
		memcpy(rte_pktmbuf_append(mbufs[i], sizeof(frame)), frame, sizeof(frame));
	nic->received += count;
	return count;
}

static uint16_t
transmit(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	((struct queue *)queue)->nic->sent += count;
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	info->max_rx_queues = info->max_tx_queues = QUEUES;
	info->max_mac_addrs = 1;
	info->max_mtu = MAX_MTU;
	info->max_rx_pktlen = MAX_MTU + 26;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_RSS_HASH;
	info->flow_type_rss_offloads = RTE_ETH_RSS_IPV4;
	info->if_index = nic_of(dev)->interface;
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
	return nic_of(dev)->locked ? -EPERM : 0;
}

static int
set_mac(struct rte_eth_dev *dev, struct rte_ether_addr *mac __rte_unused)
{
	return unless_locked(dev);
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	if (dev->data->dev_started)
		return -EBUSY;
	fprintf(stderr, "%s: the MTU is %u\n", dev->data->name, mtu);
	return 0;
}

static int
set_up_rx_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t size __rte_unused,
		unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf __rte_unused,
		struct rte_mempool *pool)
{
	nic_of(dev)->pool = pool;
	dev->data->rx_queues[id] = &nic_of(dev)->queues[id];
	return 0;
}

static int
set_up_tx_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t size __rte_unused,
		unsigned int socket __rte_unused, const struct rte_eth_txconf *conf __rte_unused)
{
	dev->data->tx_queues[id] = &nic_of(dev)->queues[id];
	return 0;
}

static int
start(struct rte_eth_dev *dev)
{
	nic_of(dev)->received = nic_of(dev)->sent = 0;
	return 0;
}

static int
update_link(struct rte_eth_dev *dev, int wait __rte_unused)
{
	const struct rte_eth_link link = {.link_speed = RTE_ETH_SPEED_NUM_10G,
					  .link_status = dev->data->dev_started};

	return rte_eth_linkstatus_set(dev, &link);
}

static int
name_path(struct rte_eth_dev *dev __rte_unused, uint16_t queue __rte_unused,
	  struct rte_eth_burst_mode *mode)
{
	snprintf(mode->info, sizeof(mode->info), "Vector AVX2");
	return 0;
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
	stats->ipackets = nic_of(dev)->received;
	stats->opackets = nic_of(dev)->sent;
	stats->imissed = nic_of(dev)->missed;
	if (queues)
		queues->q_errors[0] = nic_of(dev)->missed;
	return 0;
}

static const struct eth_dev_ops ops = {
	.dev_infos_get = get_info,
	.dev_configure = succeed,
	.rx_queue_setup = set_up_rx_queue,
	.tx_queue_setup = set_up_tx_queue,
	.dev_start = start,
	.dev_stop = succeed,
	.dev_close = succeed,
	.link_update = update_link,
	.rx_burst_mode_get = name_path,
	.tx_burst_mode_get = name_path,
	.stats_get = get_stats,
	.mtu_set = set_mtu,
	.mac_addr_set = set_mac,
	.dev_set_link_up = unless_locked,
	.allmulticast_enable = unless_locked,
	.allmulticast_disable = succeed,
	.promiscuous_enable = unless_locked,
	.promiscuous_disable = succeed,
};

static uint64_t
get_number(const struct rte_kvargs *arguments, const char *key)
{
	return strtoull(rte_kvargs_get(arguments, key) ?: "0", NULL, 10);
}

static int
probe(struct rte_vdev_device *vdev)
{
	static const char *const keys[] = {"frames", "missed", "iface", "locked", NULL};
	struct rte_kvargs *arguments = rte_kvargs_parse(rte_vdev_device_args(vdev), keys);
	struct rte_eth_dev *dev =
		arguments ? rte_eth_vdev_allocate(vdev, sizeof(struct strict)) : NULL;
	struct strict *nic;

	if (!dev)
		return -EINVAL;
	nic = nic_of(dev);
	for (int i = 0; i < QUEUES; i++)
		nic->queues[i] = (struct queue){nic, i};
	nic->frames = get_number(arguments, "frames");
	nic->missed = get_number(arguments, "missed");
	nic->locked = get_number(arguments, "locked");
	nic->interface = if_nametoindex(rte_kvargs_get(arguments, "iface") ?: "");
	rte_kvargs_free(arguments);

	dev->data->mac_addrs = rte_zmalloc(NULL, sizeof(struct rte_ether_addr), 0);
	*dev->data->mac_addrs = (struct rte_ether_addr){{0x02, 0, 0, 0, 1, dev->data->port_id}};
	dev->data->dev_flags |= RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->dev_ops = &ops;
	dev->rx_pkt_burst = receive;
	dev->tx_pkt_burst = transmit;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static struct rte_vdev_driver driver = {.probe = probe};

RTE_PMD_REGISTER_VDEV(net_strict, driver);
