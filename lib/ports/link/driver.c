/* SPDX-License-Identifier: BSD-3-Clause */

/* A link through the net_vecring driver. */
#include "link.h"
#include "ports/ethdev/ethdev.h"
#include "ports/types.h"

static int
open_port(struct vn_port *port)
{
	struct rte_eth_dev_info info;
	char device[32];
	int ret;

	snprintf(device, sizeof(device), "net_vecring_port%u", port->number);
	ret = vn_ethdev_open(port, device, vn_ethdev_create_vdev, port->spec->arguments);
	if (ret < 0)
		return ret;
	port->limits.has_rings = false;
	port->limits.has_speed = rte_eth_dev_info_get(vn_ethdev(port)->id, &info) == 0 &&
				 (info.speed_capa & RTE_ETH_LINK_SPEED_FIXED);
	/* With no transmit queue it needs no ring. "poll" reads what it drops. */
	vn_ethdev(port)->needs_tx_queue = false;
	vn_ethdev(port)->loses_counts = true;
	return 0;
}

static void
arm_rx(struct vn_waker *waker)
{
	const struct vn_queue *rxq = vn_waker_queue(waker);

	rte_eth_dev_rx_intr_enable(vn_ethdev(rxq->port)->id, rxq->id);
}

static void
arm_tx(struct vn_waker *waker)
{
	const struct vn_queue *txq = vn_waker_queue(waker);

	rte_pmd_vecring_tx_arm(vn_ethdev(txq->port)->id, txq->id);
}

static void
reconfigure(struct vn_port *port)
{
	rte_pmd_vecring_set_label(vn_ethdev(port)->id, port->spec->label);
}

static void
pass_wishes(struct vn_port *port, uint16_t id)
{
	reconfigure(port);
	rte_pmd_vecring_set_drain_time(id, VN_LINK_DRAIN_MS);
	/* No program here reads packet types, and a link spends time on them. */
	rte_eth_dev_set_ptypes(id, RTE_PTYPE_UNKNOWN, NULL, 0);
	if (port->accepts_unfinished)
		rte_pmd_vecring_accept_unfinished(id);
	if (port->accepts_origins)
		rte_pmd_vecring_accept_origins(id);
	if (!rte_is_zero_ether_addr(&port->peer_mac))
		rte_pmd_vecring_default_peer_mac(id, &port->peer_mac);
}

static void
set_frame_ops(struct vn_port *port, uint16_t id)
{
	const bool filters = port->follows_interface && !vn_port_policy.promiscuous;
	const struct vn_frame_ops *ops = filters ? NULL : rte_pmd_vecring_frame_ops(id);

	for (unsigned int i = 0; i < port->rx_queues; i++) {
		port->rxq[i].frame_ops = ops;
		port->rxq[i].frame_context = rte_eth_fp_ops[id].rxq.data[i];
		port->rxq[i].callbacks = (void *const *)&rte_eth_fp_ops[id].rxq.clbk[i];
	}
	for (unsigned int i = 0; !vn_port_policy.receive_only && i < port->tx_queues; i++) {
		port->txq[i].frame_ops = ops;
		port->txq[i].frame_context = rte_eth_fp_ops[id].txq.data[i];
		port->txq[i].callbacks = (void *const *)&rte_eth_fp_ops[id].txq.clbk[i];
	}
}

static int
start(struct vn_port *port)
{
	static const struct vn_waker_ops rx_waker = {
		.watch = vn_ethdev_watch, .arm = arm_rx, .allows_parking = true};
	static const struct vn_waker_ops tx_waker = {.arm = arm_tx};
	const bool sleeps = !vn_port_policy.busy_poll && !port->send_only;
	const uint16_t id = vn_ethdev(port)->id;
	int ret = vn_ethdev_configure(port, sleeps);

	pass_wishes(port, id);
	if (ret == 0)
		ret = vn_ethdev_run(port);
	if (ret < 0)
		return vn_ethdev_refuse_start(port, ret);
	set_frame_ops(port, id);
	for (unsigned int i = 0; i < port->rx_queues; i++)
		port->rxq[i].waker.ops = &rx_waker;
	for (unsigned int i = 0; sleeps && i < port->queues; i++) {
		port->txq[i].waker.ops = &tx_waker;
		port->txq[i].waker.fd = RTE_MAX(rte_pmd_vecring_tx_fd(id, i), -1);
	}
	return vn_ethdev_set_promiscuous_mode(port);
}

static void
read_drops(struct vn_port *port)
{
	static const char *const names[] = {
		"rx_oversize_drops",  "rx_malformed_drops", "rx_filtered_drops",
		"rx_abandoned_drops", "tx_unread_drops",    "tx_oversize_drops",
		"tx_malformed_drops",
	};
	_Atomic uint64_t *counters = vn_ethdev(port)->counters;
	uint64_t values[RTE_DIM(names)];

	vn_ethdev_read_xstats(port, names, values, RTE_DIM(names));
	counters[vn_rx_oversize] = values[0];
	counters[vn_rx_errors] = values[1];
	counters[vn_rx_filtered] = values[2];
	counters[vn_rx_abandoned] = values[3];
	counters[vn_tx_unread] = values[4];
	counters[vn_tx_errors] = values[5] + values[6];
}

static void
poll_port(struct vn_port *port)
{
	vn_ethdev_poll_carrier(port);
	read_drops(port);
}

/* A link counts what it leaves unread as it closes. */
static void
stop(struct vn_port *port)
{
	vn_ethdev_stop(port);
	read_drops(port);
}

static uint32_t
backlog(void *context)
{
	const struct vn_ethdev_queue *queue = context;

	return RTE_MAX(rte_eth_rx_queue_count(queue->port, queue->id), 0);
}

static uint16_t
drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	return vn_queue_drain_exactly(rxq, mbufs, wanted, backlog);
}

static void
describe(const struct vn_port *port, struct json_t *object)
{
	struct rte_pmd_vecring_status status;

	if (rte_pmd_vecring_status(vn_ethdev(port)->id, &status) == 0)
		vn_link_describe(&status, object);
}

const struct vn_port_type vn_link_ethdev_type = {
	.traits = VN_LINK_TRAITS,
	.driver = "net_vecring",
	.speed_advice = VN_LINK_SPEED_ADVICE,
	.validate = vn_link_validate,
	.reconfigure = reconfigure,
	.open = open_port,
	.start = start,
	.stop = stop,
	.poll = poll_port,
	.describe = describe,
	.drain = drain,
	.receive_any = vn_link_receive_any,
	VN_ETHDEV_OPS,
};
