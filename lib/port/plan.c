/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Planning follows the 82599's rules, which suit the other drivers too. Its vector transmit path
 * needs no offloads at all and ignores chains, and it receives into chains, asked or not, when a
 * frame could pass the mbuf's size rounded down to 1 KiB. So mbufs are made large enough for a
 * whole frame, and chains are used only by a program that never sends or past any NIC's MTU.
 */
#include "port.h"
#include "sched/stop.h"

#define SMALL_ROOM 2048U
#define LARGE_ROOM 16384U

struct vn_port_policy vn_port_policy = {.queues = 1, .promiscuous = true};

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

uint32_t
vn_port_largest_mtu(const struct vn_port *port)
{
	if ((port->limits.rx_offloads & RTE_ETH_RX_OFFLOAD_SCATTER) &&
	    (port->limits.tx_offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS))
		return port->limits.mtu;
	return RTE_MIN(port->limits.mtu,
		       (uint32_t)(LARGE_ROOM - VN_FRAME_OVERHEAD - RTE_ETHER_CRC_LEN));
}

static int
plan_frames(struct vn_port *port)
{
	const struct vn_port_policy *policy = &vn_port_policy;
	const bool can_scatter = port->limits.rx_offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	const bool takes_all = policy->receive_only && policy->mtu == 0;
	const uint32_t limit = vn_port_largest_mtu(port);

	if (policy->mtu > limit)
		return vn_bad_key(port->spec->section, "mtu", "--mtu %u: %s takes at most %u",
				  policy->mtu, port->name, limit);
	port->mtu = policy->mtu ?: RTE_MIN(port->limits.host_mtu, limit)
		    ?: takes_all && can_scatter ? port->limits.mtu : RTE_ETHER_MTU;
	port->max_frame = RTE_MIN(port->mtu + VN_FRAME_OVERHEAD, (uint32_t)UINT16_MAX);
	port->room = whole_frame_room(port->mtu + port->limits.tag_room);

	if (port->room > SMALL_ROOM && policy->receive_only && can_scatter) {
		port->room = SMALL_ROOM;
		port->rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
	} else if (port->room > LARGE_ROOM) {
		port->room = SMALL_ROOM;
		port->rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
		port->tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	}
	if (takes_all)
		port->max_frame = UINT16_MAX;
	port->max_mtu = RTE_MIN(limit, port->room - VN_FRAME_OVERHEAD - RTE_ETHER_CRC_LEN);
	return 0;
}

static void
limit_frames(struct vn_port *port)
{
	const bool large = port->rx_offloads & RTE_ETH_RX_OFFLOAD_TCP_LRO;
	const uint32_t untagged = port->mtu + RTE_ETHER_HDR_LEN;

	for (unsigned int i = 0; i < port->rx_queues; i++)
		port->rxq[i].max_untagged = port->rxq[i].max_frame =
			large ? UINT16_MAX : port->max_frame;
	for (unsigned int i = 0; i < port->senders; i++) {
		port->txq[i].max_untagged = port->limits.one_tag ? untagged : port->max_frame;
		port->txq[i].max_frame =
			port->limits.one_tag ? untagged + RTE_VLAN_HLEN : port->max_frame;
	}
}

unsigned int
vn_queues_wanted(void)
{
	const unsigned int workers = RTE_MIN(rte_lcore_count(), (unsigned int)VN_MAX_QUEUES);

	return RTE_MAX(vn_port_policy.queues, vn_port_policy.switching ? workers : 1);
}

static int
count_queues(struct vn_port *port)
{
	const struct vn_port_policy *policy = &vn_port_policy;
	const struct vn_port_limits *limits = &port->limits;
	/* A device such as net_pcap has only the directions that its arguments give it. */
	const unsigned int most = policy->receive_only
					  ? limits->rx_queues
					  : RTE_MIN(limits->rx_queues, limits->tx_queues);
	unsigned int wanted = vn_queues_wanted();

	if (most < (policy->switching ? 1 : policy->queues))
		return vn_bad_key(port->spec->section, "queues", "--queues %u: %s has at most %u",
				  policy->queues, port->name, most);
	if (limits->worker_queues)
		wanted = RTE_MAX(RTE_MIN(wanted, limits->worker_queues), policy->queues);
	wanted = RTE_MIN(wanted, most);
	if (limits->queues_power_of_2 && !rte_is_power_of_2(wanted) && !policy->switching)
		return vn_bad_key(port->spec->section, "queues",
				  "--queues %u: %s takes only a power of two", wanted, port->name);
	if (limits->queues_power_of_2)
		wanted = rte_align32prevpow2(wanted);
	port->queues = port->send_only ? rte_lcore_count() : wanted;
	if (port->type->traits.logical && policy->switching)
		port->queues = rte_lcore_count();
	port->rx_queues = port->send_only ? 0 : limits->one_rx_queue ? 1 : port->queues;
	port->tx_queues = port->queues;
	port->senders = RTE_MAX(port->queues, policy->switching ? rte_lcore_count() : 0);
	return 0;
}

static void
init_queue(struct vn_queue *queue, struct vn_port *port, uint16_t id)
{
	*queue = (struct vn_queue){
		.id = id,
		.step = port->limits.step ?: 1,
		.stopping = &vn_stop_state.stopping,
		.port = port,
		.drain = port->type->drain ?: vn_queue_drain,
		.waker.fd = -1,
	};
}

static int
make_queues(struct vn_port *port)
{
	const unsigned int count = port->rx_queues + port->senders;

	port->rxq = aligned_alloc(alignof(struct vn_queue), count * sizeof(struct vn_queue));
	if (!port->rxq) {
		port->rx_queues = port->tx_queues = port->senders = 0;
		return vn_no_memory();
	}
	port->txq = port->rxq + port->rx_queues;
	for (unsigned int i = 0; i < port->rx_queues; i++)
		init_queue(&port->rxq[i], port, i);
	for (unsigned int i = 0; i < port->senders; i++)
		init_queue(&port->txq[i], port,
			   i < port->tx_queues ? i : port->txq[i - port->tx_queues].id);
	return 0;
}

int
vn_port_plan(struct vn_port *port)
{
	int ret;

	if (vn_port_waits(port)) {
		port->senders = port->tx_queues = rte_lcore_count();
		port->max_frame = UINT16_MAX;
		ret = make_queues(port);
	} else {
		ret = count_queues(port) ?: make_queues(port) ?: port->room ? 0 : plan_frames(port);
	}
	if (ret < 0)
		return ret;
	port->max_mtu = RTE_MAX(port->max_mtu, port->mtu);
	limit_frames(port);
	return 0;
}

void
vn_port_plan_logical(struct vn_port *port)
{
	port->limits.rx_queues = port->limits.tx_queues = VN_MAX_QUEUES;
	port->mtu = vn_port_policy.mtu ?: RTE_ETHER_MTU;
	port->max_frame = UINT16_MAX;
	port->room = SMALL_ROOM;
}

void
vn_port_use_offloads(struct vn_port *port, uint64_t rx, uint64_t tx)
{
	port->rx_offloads |= rx & port->limits.rx_offloads;
	port->tx_offloads |= tx & port->limits.tx_offloads;
	if ((port->rx_offloads & RTE_ETH_RX_OFFLOAD_SCATTER) &&
	    (port->tx_offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS))
		port->max_mtu = port->limits.mtu;
	limit_frames(port);
}

int
vn_port_set_mtu(struct vn_port *port, uint32_t mtu)
{
	int ret = mtu > port->max_mtu ? -ERANGE : 0;

	if (ret == 0 && port->type->set_mtu)
		ret = port->type->set_mtu(port, mtu);
	if (ret < 0)
		return ret;
	port->mtu = mtu;
	port->max_frame = RTE_MIN(mtu + VN_FRAME_OVERHEAD, (uint32_t)UINT16_MAX);
	limit_frames(port);
	return 0;
}

void
vn_port_follow_mtu(struct vn_port *port, uint32_t mtu)
{
	const uint32_t room = rte_pktmbuf_data_room_size(port->pool) - RTE_PKTMBUF_HEADROOM;
	const bool chains = port->rx_offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	const uint32_t most = vn_port_policy.mtu
				      ?: chains ? port->limits.mtu
						: room - VN_FRAME_OVERHEAD - RTE_ETHER_CRC_LEN;

	port->mtu = RTE_MIN(mtu, most);
	port->max_mtu = RTE_MAX(port->max_mtu, port->mtu);
	port->max_frame = port->mtu + VN_FRAME_OVERHEAD;
	limit_frames(port);
	if (mtu <= most)
		vn_log("%s: its MTU is now %u", port->title, mtu);
	else
		vn_log("%s: its MTU is now %u, and frames are taken up to %u: restart with --mtu %u",
		       port->title, mtu, most, mtu);
}
