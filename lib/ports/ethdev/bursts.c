/* SPDX-License-Identifier: BSD-3-Clause */

/* An ethdev's data path. */
#include "ethdev.h"

#define VECTOR_BURST 32
#define SHORTEST_FRAME (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)

static inline bool
is_paused(const struct vn_ethdev_queue *queue)
{
	return unlikely(atomic_load_explicit(&queue->paused, memory_order_acquire));
}

static uint16_t
receive(void *context, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const struct vn_ethdev_queue *queue = context;

	return rte_eth_rx_burst(queue->port, queue->id, mbufs, wanted);
}

/* A vector path gives at most 32 frames a call, so a program could send faster than it receives. */
static uint16_t
receive_all(void *context, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const struct vn_ethdev_queue *queue = context;
	uint16_t count = 0, more;

	if (is_paused(queue))
		return 0;
	do
		count += more = receive(context, mbufs + count, wanted - count);
	while (count < wanted && more > 0 && more % VECTOR_BURST == 0);
	queue->waker->behind = count == wanted;
	return count;
}

uint16_t
vn_ethdev_send(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_ethdev_queue *queue = context;

	return is_paused(queue) ? 0 : rte_eth_tx_burst(queue->port, queue->id, mbufs, count);
}

/* A frame that other ports share must stay as it is for them. Returns false for want of an mbuf. */
static bool
pad(struct rte_mbuf **mbuf, uint8_t padding)
{
	char *end;

	if (rte_mbuf_refcnt_read(*mbuf) > 1 || !RTE_MBUF_DIRECT(*mbuf) || (*mbuf)->nb_segs > 1 ||
	    rte_pktmbuf_tailroom(*mbuf) < padding) {
		struct rte_mbuf *copy = rte_pktmbuf_copy(*mbuf, (*mbuf)->pool, 0, UINT32_MAX);

		if (!copy)
			return false;
		rte_pktmbuf_free(*mbuf);
		*mbuf = copy;
	}
	end = rte_pktmbuf_append(*mbuf, padding);
	memset(end, 0, padding);
	return true;
}

/* What is not taken goes back to the caller at its own length. */
static __rte_noinline uint16_t
send_padded_slow(struct vn_ethdev_queue *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	uint8_t padding[VN_MAX_BURST];
	uint16_t ready, sent;

	for (ready = 0; ready < count; ready++) {
		padding[ready] =
			SHORTEST_FRAME - RTE_MIN(mbufs[ready]->pkt_len, SHORTEST_FRAME + 0U);
		if (padding[ready] > 0 && !pad(&mbufs[ready], padding[ready]))
			break;
	}
	sent = vn_ethdev_send(queue, mbufs, ready);
	for (uint16_t i = 0; i < ready; i++)
		if (i < sent)
			vn_count(&queue->padding, padding[i]);
		else if (padding[i] > 0)
			rte_pktmbuf_trim(mbufs[i], padding[i]);
	return sent;
}

/* Not every NIC pads, and a frame of under 17 bytes hangs a queue of some. */
static uint16_t
send_padded(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	int32_t any_short = 0;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < count; i++)
		any_short |= (int32_t)mbufs[i]->pkt_len - SHORTEST_FRAME;
	return unlikely(any_short < 0) ? send_padded_slow(context, mbufs, count)
				       : vn_ethdev_send(context, mbufs, count);
}

uint16_t
vn_ethdev_prepare(struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_ethdev_queue *queue = &vn_ethdev(txq->port)->queues[txq->id];

	return is_paused(queue) ? 0 : rte_eth_tx_prepare(queue->port, queue->id, mbufs, count);
}

void
vn_ethdev_bind_queues(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const bool pads = port->type->traits.on_a_wire || ethdev->driver->leads_to_nics;

	for (unsigned int i = 0; i < port->queues; i++) {
		ethdev->queues[i].port = ethdev->id;
		ethdev->queues[i].id = i;
		port->txq[i].burst = pads ? send_padded : vn_ethdev_send;
		port->txq[i].context = &ethdev->queues[i];
	}
	for (unsigned int i = 0; i < port->rx_queues; i++) {
		port->rxq[i].burst = ethdev->driver->software ? receive : receive_all;
		port->rxq[i].context = &ethdev->queues[i];
		ethdev->queues[i].waker = &port->rxq[i].waker;
	}
}
