/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue.h"

#include "port.h"

/* A peer sets how much its rings hold, so these bound the time that it can add to the exit. */
#define MAX_EMPTY_BURSTS 10000
#define MAX_DRAIN_BYTES (256U << 20) /* all that its rings can hold at once */

uint16_t
vn_queue_drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	/* Only vecring's count is exact. A source that never runs dry must not hold up the exit. */
	bool exact = rxq->port->kind == VN_PORT_VECRING;
	uint16_t count;

	if (rxq->state == VN_DRAINED)
		return 0;
	if (rxq->state == VN_FLOWING) {
		rxq->state = VN_DRAINING;
		rxq->drain_budget =
			exact ? rte_eth_rx_queue_count(rxq->port_id, rxq->id) : VN_RX_DESCRIPTORS;
	}
	count = rte_eth_rx_burst(rxq->port_id, rxq->id, mbufs, wanted);
	rxq->drain_budget -= count;
	rxq->drained_bytes += vn_bytes(mbufs, count);
	/* vecring can give nothing while frames wait, and for ever if they are all bad. */
	if (rxq->drain_budget <= 0 || rxq->drained_bytes > MAX_DRAIN_BYTES ||
	    (count == 0 && (!exact || rte_eth_rx_queue_count(rxq->port_id, rxq->id) == 0 ||
			    ++rxq->empty_bursts > MAX_EMPTY_BURSTS)))
		rxq->state = VN_DRAINED;
	return count;
}

uint16_t
vn_drop_oversize(struct vn_queue *queue, enum vn_counter reason, struct rte_mbuf **mbufs,
		 uint16_t count)
{
	uint16_t kept = 0;

	for (uint16_t i = 0; i < count; i++) {
		if (vn_fits(queue, rte_pktmbuf_mtod(mbufs[i], const uint8_t *), mbufs[i]->pkt_len))
			mbufs[kept++] = mbufs[i];
		else
			rte_pktmbuf_free(mbufs[i]);
	}
	vn_count(&queue->counters[reason], count - kept);
	return kept;
}
