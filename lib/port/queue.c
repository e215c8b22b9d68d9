/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/unfinished.h"
#include "port.h"

#include <sched.h>

/* A peer sets how much its rings hold, so these bound the time that it can add to the exit. */
#define MAX_EMPTY_BURSTS 10000
#define MAX_DRAIN_BYTES (256U << 20) /* all that its rings can hold at once */

#define SPINS_BEFORE_YIELD 1000

VN_DROP_REASON(vn_rx_missed, "rx_missed");
VN_DROP_REASON(vn_rx_errors, "rx_errors");
VN_DROP_REASON(vn_rx_oversize, "rx_oversize");
VN_DROP_REASON(vn_rx_filtered, "rx_filtered");
VN_DROP_REASON(vn_rx_abandoned, "rx_abandoned");
VN_DROP_REASON(vn_tx_full, "tx_full");
VN_DROP_REASON(vn_tx_link_down, "tx_link_down");
VN_DROP_REASON(vn_tx_oversize, "tx_oversize");
VN_DROP_REASON(vn_tx_errors, "tx_errors");
VN_DROP_REASON(vn_tx_unread, "tx_unread");

__thread vn_drop_watcher_fn *vn_drop_watcher;

void
vn_drop(struct vn_queue *queue, vn_counter_t reason, struct rte_mbuf **mbufs, unsigned int count)
{
	if (unlikely(vn_drop_watcher))
		vn_drop_watcher(queue, reason, mbufs, count);
	vn_count_drops(queue, reason, count);
	rte_pktmbuf_free_bulk(mbufs, count);
}

uint16_t
vn_drop_oversize(struct vn_queue *queue, vn_counter_t reason, struct rte_mbuf **mbufs,
		 uint16_t count)
{
	uint16_t kept = 0;

	for (uint16_t i = 0; i < count; i++) {
		const uint32_t len =
			vn_is_large(mbufs[i]) ? vn_wire_size(mbufs[i]).longest : mbufs[i]->pkt_len;

		if (vn_fits(queue, rte_pktmbuf_mtod(mbufs[i], const uint8_t *), len))
			mbufs[kept++] = mbufs[i];
		else
			vn_drop(queue, reason, &mbufs[i], 1);
	}
	return kept;
}

/* A source that never runs dry must not hold up the exit. */
static uint16_t
take_from_budget(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const uint16_t count = rxq->burst(rxq->context, mbufs, wanted);

	rxq->drain_budget -= count;
	rxq->drained_bytes += vn_bytes(mbufs, count);
	rxq->state = rxq->drain_budget <= 0 || rxq->drained_bytes > MAX_DRAIN_BYTES ? VN_DRAINED
										    : VN_DRAINING;
	return count;
}

uint16_t
vn_queue_drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	uint16_t count;

	if (rxq->state == VN_FLOWING)
		rxq->drain_budget = VN_RX_DESCRIPTORS;
	count = take_from_budget(rxq, mbufs, wanted);
	if (count == 0)
		rxq->state = VN_DRAINED;
	return count;
}

uint16_t
vn_queue_drain_exactly(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted,
		       uint32_t (*backlog)(void *context))
{
	uint16_t count;

	if (rxq->state == VN_FLOWING)
		rxq->drain_budget = backlog(rxq->context);
	count = take_from_budget(rxq, mbufs, wanted);
	/* A link can give nothing while frames wait, and for ever if they are all bad. */
	if (count == 0 && (backlog(rxq->context) == 0 || ++rxq->empty_bursts > MAX_EMPTY_BURSTS))
		rxq->state = VN_DRAINED;
	return count;
}

/* To give up would drop frames that the port has room for. The holder may need this very CPU. */
void
vn_queue_lock(struct vn_shared_queue *shared)
{
	for (unsigned int spins = 1;
	     atomic_exchange_explicit(&shared->taken, true, memory_order_acquire);)
		while (atomic_load_explicit(&shared->taken, memory_order_relaxed))
			if (spins++ % SPINS_BEFORE_YIELD == 0)
				sched_yield();
			else
				rte_pause();
}

static uint16_t
send_shared(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	struct vn_shared_queue *shared = context;

	vn_queue_lock(shared);
	count = shared->burst(shared->context, mbufs, count);
	vn_queue_unlock(shared);
	return count;
}

void
vn_queues_share(struct vn_queue *txq, unsigned int own, unsigned int count)
{
	for (unsigned int i = own; i < count; i++) {
		struct vn_queue *first = &txq[i % own];

		if (first->burst != send_shared) {
			first->shared.burst = first->burst;
			first->shared.context = first->context;
		}
		txq[i].burst = first->burst = send_shared;
		txq[i].context = first->context = txq[i].lock = first->lock = &first->shared;
		txq[i].frame_ops = first->frame_ops;
		txq[i].frame_context = first->frame_context;
		txq[i].callbacks = first->callbacks;
	}
}

void
vn_hook_add(struct vn_queue *queue, struct vn_hook *hook)
{
	_Atomic(struct vn_hook *) *end = &queue->hooks;

	while (*end)
		end = &(*end)->next;
	hook->next = NULL;
	*end = hook;
}

void
vn_hook_remove(struct vn_queue *queue, const struct vn_hook *hook)
{
	_Atomic(struct vn_hook *) *place = &queue->hooks;

	while (*place && *place != hook)
		place = &(*place)->next;
	if (*place)
		*place = hook->next;
}

uint16_t
vn_hooks_receive(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t count)
{
	for (const struct vn_hook *hook = rxq->hooks; hook && count > 0; hook = hook->next)
		count = hook->receive(hook, rxq, mbufs, count);
	return count;
}
