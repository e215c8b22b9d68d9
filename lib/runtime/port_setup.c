/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Set-up follows the 82599's rules, which suit the other drivers too. Its vector transmit path
 * needs no offloads at all and ignores chains, and it receives into chains, asked or not, when a
 * frame could pass the mbuf's size rounded down to 1 KiB. So mbufs are made large enough for a
 * whole frame, and chains are used only by a program that never sends or past any NIC's MTU.
 */
#include "runtime.h"
#include "vecring/pmd/rte_pmd_vecring.h"

#define SMALL_ROOM 2048U
#define LARGE_ROOM 16384U
#define DRAIN_MS (2 * 3600 * 1000) /* past the longest push-back */
#define RSS_FIELDS (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

static uint32_t
largest_mtu(const struct rte_eth_dev_info *info)
{
	uint32_t by_length = info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;

	return RTE_MIN((uint32_t)info->max_mtu, by_length);
}

static uint32_t
whole_frame_room(uint32_t mtu)
{
	return RTE_MAX(RTE_ALIGN_CEIL(mtu + VN_FRAME_OVERHEAD + RTE_ETHER_CRC_LEN, 1024),
		       SMALL_ROOM);
}

uint32_t
vn_room_for(uint32_t mtu)
{
	return whole_frame_room(mtu) > LARGE_ROOM ? SMALL_ROOM : whole_frame_room(mtu);
}

static int
plan_frames(const struct vn_runtime *rt, struct vn_port *port, const struct rte_eth_dev_info *info)
{
	bool can_scatter = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
	bool can_gather = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	bool takes_all = rt->app->receive_only && rt->settings.mtu == 0;
	uint32_t limit = largest_mtu(info);

	if (!can_scatter || !can_gather)
		limit = RTE_MIN(limit, LARGE_ROOM - VN_FRAME_OVERHEAD - RTE_ETHER_CRC_LEN);
	if (rt->settings.mtu > limit)
		return vn_bad_input("--mtu %" PRIu64 ": %s takes at most %u", rt->settings.mtu,
				    port->name, limit);
	if (takes_all && can_scatter)
		port->mtu = largest_mtu(info);
	else
		port->mtu = rt->settings.mtu ? rt->settings.mtu : RTE_ETHER_MTU;
	port->conf.rxmode.mtu = port->mtu;
	port->max_frame = RTE_MIN(port->mtu + VN_FRAME_OVERHEAD, (uint32_t)UINT16_MAX);
	port->room = whole_frame_room(port->mtu);

	if (port->room > SMALL_ROOM && rt->app->receive_only && can_scatter) {
		port->room = SMALL_ROOM;
		port->conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
	} else if (port->room > LARGE_ROOM) {
		port->room = SMALL_ROOM;
		port->conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
		port->conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	}
	if (takes_all)
		port->max_frame = UINT16_MAX;
	port->max_mtu = RTE_MIN(limit, port->room - VN_FRAME_OVERHEAD - RTE_ETHER_CRC_LEN);
	port->max_mtu = RTE_MAX(port->max_mtu, port->mtu);
	return 0;
}

static void
limit_frames(struct vn_port *port)
{
	const bool large = port->conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_TCP_LRO;

	for (unsigned int i = 0; i < port->queues; i++) {
		struct vn_queue *rxq = &port->rxq[i], *txq = &port->txq[i];

		rxq->max_untagged = rxq->max_frame = large ? UINT16_MAX : port->max_frame;
		txq->max_untagged = txq->max_frame = port->max_frame;
		/* The kernel drops anything longer than this, and counts nothing. */
		if (port->kind == VN_PORT_KERNEL) {
			txq->max_untagged = port->mtu + RTE_ETHER_HDR_LEN;
			txq->max_frame = txq->max_untagged + RTE_VLAN_HLEN;
		}
	}
}

void
vn_port_use_offloads(struct vn_port *port, uint64_t rx, uint64_t tx)
{
	struct rte_eth_conf *conf = &port->conf;
	struct rte_eth_dev_info info;

	if (port->kind == VN_PORT_KERNEL || rte_eth_dev_info_get(port->id, &info) < 0)
		return;
	conf->rxmode.offloads |= rx & info.rx_offload_capa;
	conf->txmode.offloads |= tx & info.tx_offload_capa;
	if (conf->rxmode.offloads & RTE_ETH_RX_OFFLOAD_TCP_LRO)
		conf->rxmode.max_lro_pkt_size = info.max_lro_pkt_size;
	if ((conf->rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER) &&
	    (conf->txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS))
		port->max_mtu = largest_mtu(&info);
	limit_frames(port);
}

int
vn_port_set_mtu(struct vn_port *port, uint32_t mtu)
{
	int ret = mtu > port->max_mtu ? -ERANGE : 0;

	/* AF_PACKET's driver would change the machine's own interface. */
	if (ret == 0 && port->kind != VN_PORT_KERNEL && port->kind != VN_PORT_HOST)
		ret = rte_eth_dev_set_mtu(port->id, mtu);
	if (ret < 0)
		return ret;
	port->mtu = mtu;
	port->max_frame = RTE_MIN(mtu + VN_FRAME_OVERHEAD, (uint32_t)UINT16_MAX);
	limit_frames(port);
	return 0;
}

/* Any other driver may have a vector path, which gives nothing when asked for under 4 frames. */
static bool
receives_any_count(const struct vn_port *port)
{
	static const char *const drivers[] = {"net_af_packet", "net_null", "net_pcap", "net_ring",
					      "net_vecring"};
	struct rte_eth_dev_info info;

	if (port->kind == VN_PORT_HOST || rte_eth_dev_info_get(port->id, &info) < 0)
		return false;
	for (size_t i = 0; i < RTE_DIM(drivers); i++)
		if (strcmp(info.driver_name, drivers[i]) == 0)
			return true;
	return false;
}

void
vn_port_init_queues(const struct vn_runtime *rt, struct vn_port *port)
{
	for (unsigned int i = 0; i < port->queues; i++)
		port->rxq[i] = port->txq[i] = (struct vn_queue){
			.port_id = port->id,
			.id = i,
			.step = receives_any_count(port) ? 1 : 4,
			.stopping = &rt->stopping,
			.port = port,
			.fd = -1,
		};
	limit_frames(port);
}

/*
 * ixgbe gives queue N vector N + 1, yet masks vector N for it, so a busy queue silences the one
 * before. Without MSI-X all share one event, which wakes only the first worker to watch it.
 */
static bool
has_sure_wakeups(const struct vn_port *port)
{
	return port->kind == VN_PORT_VECRING || port->conf.rxmode.mq_mode != RTE_ETH_MQ_RX_RSS;
}

int
vn_port_plan(const struct vn_runtime *rt, struct vn_port *port)
{
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(port->id, &info);

	if (ret < 0)
		return vn_failure("%s: cannot query the port: %s", port->name, rte_strerror(-ret));

	/* A device such as net_pcap has only the directions that its arguments give it. */
	unsigned int limit = rt->app->receive_only
				     ? info.max_rx_queues
				     : RTE_MIN(info.max_rx_queues, info.max_tx_queues);

	if (rt->settings.queues > limit)
		return vn_bad_input("--queues %" PRIu64 ": %s has at most %u", rt->settings.queues,
				    port->name, limit);
	port->queues = port->send_only ? rte_lcore_count() : RTE_MIN(vn_queues_wanted(rt), limit);
	if (port->queues > 1 && (info.flow_type_rss_offloads & RSS_FIELDS)) {
		port->conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		port->conf.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads & RSS_FIELDS;
	}
	port->conf.intr_conf.rxq =
		!rt->settings.busy_poll && !port->send_only && has_sure_wakeups(port);
	rte_eth_macaddr_get(port->id, &port->mac);
	port->has_fixed_speed = info.speed_capa & RTE_ETH_LINK_SPEED_FIXED;
	port->extra_mbufs = vn_pcap_port_mbufs(&info);
	port->max_mtu = port->mtu;
	if (port->kind != VN_PORT_KERNEL)
		ret = plan_frames(rt, port, &info);
	vn_port_init_queues(rt, port);
	return ret;
}

static int
set_up_queues(const struct vn_port *port, unsigned int rx_queues, unsigned int tx_queues)
{
	uint16_t rx_descriptors = VN_RX_DESCRIPTORS, tx_descriptors = VN_TX_DESCRIPTORS;
	int socket = rte_eth_dev_socket_id(port->id);
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(port->id, &info);

	if (ret == 0)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx_descriptors, &tx_descriptors);
	info.default_rxconf.rx_drop_en |= vn_port_drops_by_queue(port);
	info.default_txconf.offloads = port->conf.txmode.offloads;
	for (unsigned int i = 0; ret == 0 && i < rx_queues; i++)
		ret = rte_eth_rx_queue_setup(port->id, i, rx_descriptors, socket,
					     &info.default_rxconf, port->pool);
	for (unsigned int i = 0; ret == 0 && i < tx_queues; i++)
		ret = rte_eth_tx_queue_setup(port->id, i, tx_descriptors, socket,
					     &info.default_txconf);
	return ret;
}

static int
configure_and_start(const struct vn_runtime *rt, struct vn_port *port)
{
	/*
	 * A vecring port with no transmit queue needs no ring.
	 * Other drivers insist on having one.
	 */
	unsigned int tx_queues =
		rt->app->receive_only && port->kind == VN_PORT_VECRING ? 0 : port->queues;
	unsigned int rx_queues = port->send_only ? 0 : port->queues;
	int ret = rte_eth_dev_configure(port->id, rx_queues, tx_queues, &port->conf);

	/* These programs read whenever they can, so a pause is on purpose. */
	rte_pmd_vecring_set_drain_time(port->id, DRAIN_MS);
	/* No program here reads packet types, and a link spends time on them. */
	if (port->kind == VN_PORT_VECRING)
		rte_eth_dev_set_ptypes(port->id, RTE_PTYPE_UNKNOWN, NULL, 0);
	if (ret == 0)
		ret = set_up_queues(port, rx_queues, tx_queues);
	return ret == 0 ? rte_eth_dev_start(port->id) : ret;
}

/* Without a way to be woken, an idle worker takes short naps. */
static void
find_wakeups(struct vn_port *port)
{
	for (unsigned int i = 0; port->conf.intr_conf.rxq && i < port->queues; i++) {
		port->rxq[i].interrupts = rte_eth_dev_rx_intr_disable(port->id, i) == 0;
		port->txq[i].fd = RTE_MAX(rte_pmd_vecring_tx_fd(port->id, i), -1);
	}
}

static int
set_promiscuous(struct vn_port *port)
{
	int ret;

	if (rte_eth_promiscuous_get(port->id) == 1)
		return 0;
	ret = rte_eth_promiscuous_enable(port->id);
	port->made_promiscuous = ret == 0;
	if (ret < 0 && ret != -ENOTSUP)
		return vn_failure("%s: cannot enter promiscuous mode: %s", port->name,
				  rte_strerror(-ret));
	return 0;
}

int
vn_port_start(struct vn_runtime *rt, struct vn_port *port)
{
	int ret;

	if (port->kind == VN_PORT_HOST)
		return 0;
	ret = configure_and_start(rt, port);
	/* No capability tells whether a port has interrupts: under uio it has too few vectors. */
	if (ret < 0 && port->conf.intr_conf.rxq && port->kind != VN_PORT_VECRING) {
		vn_log("%s: trying again without interrupts", port->name);
		port->conf.intr_conf.rxq = 0;
		ret = configure_and_start(rt, port);
	}
	if (ret < 0) {
		vn_log("%s: cannot start the port: %s%s", port->name, rte_strerror(-ret),
		       port->kind == VN_PORT_VIRTUAL ? "; check its device arguments" : "");
		return ret == -EINVAL || port->kind == VN_PORT_VIRTUAL ? -EINVAL : -EIO;
	}
	port->started = true;
	find_wakeups(port);
	if (port->kind == VN_PORT_KERNEL)
		return vn_kernel_port_adopt(port, rt->promiscuous || port->bridge);
	/* A vecring port starts promiscuous, and a new interface does not. */
	if (!rt->promiscuous && port->bridge)
		rte_eth_promiscuous_disable(port->id);
	return rt->promiscuous ? set_promiscuous(port) : 0;
}

void
vn_port_stop(struct vn_port *port)
{
	if (!port->started)
		return;
	port->started = false;
	vn_port_final_counters(port);
	if (port->made_promiscuous)
		rte_eth_promiscuous_disable(port->id);
	rte_eth_dev_stop(port->id);
	vn_kernel_port_release(port);
	/* A link counts what it leaves unread as it closes. */
	if (port->kind == VN_PORT_VECRING)
		vn_port_update_counters(port);
}
