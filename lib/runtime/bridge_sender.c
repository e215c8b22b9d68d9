/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The task that puts the kernel's frames on the port. While the port is full or down it keeps its
 * burst and reads no more, so frames wait in the kernel. Only stopping can make it give up.
 */
#include "bridge.h"

#define POOL_RETRY (100 * VN_US)

struct sender {
	struct vn_task task;
	struct vn_kni *kni;
	struct vn_punt *punt; /* which stands in for the interface, or NULL */
	unsigned int queue;
	bool draining;
	struct vn_outbox outbox;
};

/* Returns the counter that says why the frame cannot go, or VN_TX_PACKETS. */
static enum vn_counter
judge(const struct vn_queue *txq, struct rte_mbuf *mbuf)
{
	const uint32_t on_wire =
		mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG
			? (uint32_t)mbuf->l2_len + mbuf->l3_len + mbuf->l4_len + mbuf->tso_segsz
			: mbuf->pkt_len;
	const bool chains = txq->port->conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;

	/* The kernel may have sent it under an MTU that is about to be put back. */
	if (!vn_fits(txq, rte_pktmbuf_mtod(mbuf, const uint8_t *), on_wire) ||
	    (mbuf->nb_segs > 1 && !chains))
		return VN_TX_OVERSIZE;
	if ((mbuf->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK) &&
	    rte_eth_tx_prepare(txq->port_id, txq->id, &mbuf, 1) == 0)
		return VN_KNI_ERRORS;
	return VN_TX_PACKETS;
}

/* Returns how many frames came, of which the outbox has those that can go. */
static unsigned int
fetch(struct sender *sender)
{
	const unsigned int burst = sender->task.rt->settings.burst;
	struct rte_mbuf **mbufs = sender->outbox.mbufs;
	struct vn_queue *txq = sender->task.txq;
	unsigned int kept = 0, count = sender->punt ? vn_punt_collect(sender->punt, mbufs, burst)
						    : vn_kni_receive(sender->kni, sender->queue,
								     mbufs, burst);

	for (unsigned int i = 0; i < count; i++) {
		const enum vn_counter verdict = judge(txq, mbufs[i]);

		if (verdict == VN_TX_PACKETS) {
			mbufs[kept++] = mbufs[i];
		} else {
			vn_count(&txq->counters[verdict], 1);
			rte_pktmbuf_free(mbufs[i]);
		}
	}
	vn_outbox_filled(&sender->outbox, kept);
	return count;
}

static enum vn_task_state
wait_for_frames(struct sender *sender)
{
	switch (sender->punt ? vn_punt_state(sender->punt)
			     : vn_kni_queue_state(sender->kni, sender->queue)) {
	case VN_KNI_FLOWING:
		sender->task.wake_at = VN_NEVER;
		return VN_WAIT_FD;
	case VN_KNI_HOLDING:
		sender->task.wake_at = vn_now() + POOL_RETRY;
		return vn_overdue(sender->task.rt, vn_now()) ? VN_DONE : VN_WAIT_TIME;
	default:
		return VN_DONE;
	}
}

static enum vn_task_state
send_frames(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	struct vn_queue *txq = task->txq;

	if (unlikely(vn_stopping(task->rt)) && !sender->draining) {
		sender->draining = true;
		if (sender->punt)
			vn_punt_drain(sender->punt);
		else
			vn_kni_drain(sender->kni);
	}
	if (sender->outbox.count == 0 && fetch(sender) == 0)
		return wait_for_frames(sender);
	if (sender->outbox.count == 0 || vn_send_in_turn(task, &sender->outbox) > 0)
		return VN_BUSY;

	task->wake_at = VN_NEVER;
	if (!sender->draining || (txq->port->link_up && !vn_overdue(task->rt, vn_now())))
		return VN_WAIT_TX;
	vn_outbox_give_up(&sender->outbox, txq);
	return VN_BUSY;
}

int
vn_bridge_add_sender(struct vn_bridge *bridge, unsigned int queue, unsigned int slot)
{
	struct sender *sender = vn_task_new(bridge->rt, sizeof(*sender), slot, send_frames);

	if (!sender)
		return -ENOMEM;
	sender->task.txq = &bridge->port->txq[queue];
	sender->task.fd =
		bridge->punt ? vn_punt_fd(bridge->punt) : vn_kni_queue_fd(bridge->kni, queue);
	sender->task.seldom = bridge->punt != NULL;
	sender->kni = bridge->kni;
	sender->punt = bridge->punt;
	sender->queue = queue;
	return 0;
}
