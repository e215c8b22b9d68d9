/* SPDX-License-Identifier: BSD-3-Clause */

/* The example of docs/architecture.md: a port type that receives what it is sent. */
#include <rte_ring.h>

#include "loop_port.h"

#define RING_SIZE 1024

static int
open_port(struct vn_port *port)
{
	port->device = aligned_alloc(RTE_CACHE_LINE_SIZE, rte_ring_get_memsize(RING_SIZE));
	if (!port->device)
		return vn_no_memory();
	rte_ring_init(port->device, "loop", RING_SIZE, RING_F_SP_ENQ | RING_F_SC_DEQ);
	port->limits =
		(struct vn_port_limits){.rx_queues = 1, .tx_queues = 1, .mtu = RTE_ETHER_MTU};
	port->extra_mbufs = RING_SIZE;
	return 0;
}

static uint16_t
receive(void *ring, struct rte_mbuf **mbufs, uint16_t wanted)
{
	return rte_ring_dequeue_burst(ring, (void **)mbufs, wanted, NULL);
}

static uint16_t
send_frames(void *ring, struct rte_mbuf **mbufs, uint16_t count)
{
	return rte_ring_enqueue_burst(ring, (void **)mbufs, count, NULL);
}

static int
start(struct vn_port *port)
{
	port->rxq->burst = receive;
	port->txq->burst = send_frames;
	port->rxq->context = port->txq->context = port->device;
	port->carrier = true;
	return 0;
}

static void
stop(struct vn_port *port)
{
	struct rte_mbuf *mbuf;

	while (receive(port->device, &mbuf, 1) > 0)
		vn_drop(port->rxq, vn_rx_abandoned, &mbuf, 1);
}

static void
close_port(struct vn_port *port)
{
	free(port->device);
}

const struct vn_port_type loop_type = {
	.open = open_port,
	.start = start,
	.stop = stop,
	.close = close_port,
};
