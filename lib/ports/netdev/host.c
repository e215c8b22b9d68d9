/* SPDX-License-Identifier: BSD-3-Clause */

/* The port that is a switch's own kernel interface. What it is sent is punted, by class. */
#include "netdev.h"

/* Any worker may punt, and so needs no lock. Only one may collect. */
#define ANY_NUMBER_OF_QUEUES VN_MAX_QUEUES

static int
open_port(struct vn_port *port)
{
	port->limits.rx_queues = port->limits.tx_queues = ANY_NUMBER_OF_QUEUES;
	port->mtu = vn_port_policy.mtu ?: RTE_ETHER_MTU;
	port->max_frame = RTE_MIN(port->mtu + VN_FRAME_OVERHEAD, (uint32_t)UINT16_MAX);
	port->room = vn_room_for(port->mtu);
	port->made_by = "--kni";
	return 0;
}

static uint16_t
receive(void *punt, struct rte_mbuf **mbufs, uint16_t wanted)
{
	return vn_punt_collect(punt, mbufs, wanted);
}

static uint16_t
send_all(void *punt, struct rte_mbuf **mbufs, uint16_t count)
{
	vn_punt_give(punt, mbufs, count);
	return count;
}

static int
start(struct vn_port *port)
{
	const int ret = vn_netdev_open(port);
	struct vn_punt *punt = vn_netdevs[port->id]->punt;

	if (ret < 0)
		return ret;
	port->rxq->burst = receive;
	port->rxq->context = punt;
	port->rxq->waker.fd = vn_punt_fd(punt);
	for (unsigned int i = 0; i < port->tx_queues; i++) {
		port->txq[i].burst = send_all;
		port->txq[i].context = punt;
	}
	return 0;
}

/* The relay says when it has brought the last frame, so the task can sleep until then. */
static uint16_t
drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	uint16_t count;

	if (rxq->empty_bursts++ == 0)
		vn_punt_drain(rxq->context);
	count = receive(rxq->context, mbufs, wanted);
	if (count == 0 && vn_punt_state(rxq->context) == VN_KNI_ENDED)
		rxq->state = VN_DRAINED;
	return count;
}

static const struct vn_port_type host_type = {
	.traits = {.local = true, .logs_carrier = true},
	.open = open_port,
	.start = start,
	.drain = drain,
};

int
vn_host_port_open(const struct vn_netdev_options *options, size_t keys_size)
{
	struct vn_port_spec *spec = vn_port_spec_implied(
		&host_type, options->names.count ? options->names.name[0] : "vEth0", keys_size);
	struct vn_port *port;
	int ret;

	if (!spec)
		return vn_no_memory();
	ret = vn_port_open(&port, spec, VN_ANY_NUMBER) ?: vn_port_plan(port);
	if (ret < 0)
		return ret;
	port->rx_queues = 1;
	return vn_netdev_add(port, options, -1);
}
