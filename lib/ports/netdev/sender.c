/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The task that puts the kernel's frames on the port. While the port is full or down it keeps its
 * burst and reads no more, so frames wait in the kernel. Only stopping can make it give up.
 */
#include "netdev.h"
#include "sched/stop.h"

#define POOL_RETRY (100 * VN_US)

struct sender {
	struct vn_task task;
	struct vn_kni *kni;
	struct vn_punt *punt; /* through which the frames come, or NULL */
	unsigned int queue;
	bool draining;
	struct vn_tx_buffer buffer;
};

/* Returns the counter that says why the frame cannot go, or VN_TX_PACKETS. */
static vn_counter_t
validate(struct vn_queue *txq, struct rte_mbuf *mbuf)
{
	const uint32_t on_wire =
		mbuf->ol_flags & RTE_MBUF_F_TX_TCP_SEG
			? (uint32_t)mbuf->l2_len + mbuf->l3_len + mbuf->l4_len + mbuf->tso_segsz
			: mbuf->pkt_len;
	const bool chains = txq->port->tx_offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;

	/* The kernel may have sent it under an MTU that is about to be put back. */
	if (!vn_fits(txq, rte_pktmbuf_mtod(mbuf, const uint8_t *), on_wire) ||
	    (mbuf->nb_segs > 1 && !chains))
		return vn_tx_oversize;
	if ((mbuf->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK) && vn_prepare(txq, &mbuf, 1) == 0)
		return vn_kni_errors;
	return VN_TX_PACKETS;
}

/* Returns how many frames came, of which the transmit buffer has those that can go. */
static unsigned int
fetch(struct sender *sender)
{
	const unsigned int burst = vn_port_policy.burst;
	struct rte_mbuf **mbufs = sender->buffer.mbufs;
	struct vn_queue *txq = vn_task_txq(&sender->task);
	unsigned int kept = 0, count = sender->punt ? vn_punt_collect(sender->punt, mbufs, burst)
						    : vn_kni_receive(sender->kni, sender->queue,
								     mbufs, burst);

	for (unsigned int i = 0; i < count; i++) {
		const vn_counter_t verdict = validate(txq, mbufs[i]);

		if (verdict == VN_TX_PACKETS)
			mbufs[kept++] = mbufs[i];
		else
			vn_drop(txq, verdict, &mbufs[i], 1);
	}
	vn_tx_buffer_filled(&sender->buffer, kept);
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
		return vn_overdue(vn_now()) ? VN_DONE : VN_WAIT_TIME;
	default:
		return VN_DONE;
	}
}

static enum vn_task_state
send_frames(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	struct vn_queue *txq = vn_task_txq(task);

	if (unlikely(vn_stopping()) && !sender->draining) {
		sender->draining = true;
		if (sender->punt)
			vn_punt_drain(sender->punt);
		else
			vn_kni_drain(sender->kni);
	}
	if (sender->buffer.count == 0 && fetch(sender) == 0)
		return wait_for_frames(sender);
	if (sender->buffer.count == 0 || vn_send_in_turn(&sender->buffer, txq) > 0)
		return VN_BUSY;

	task->wake_at = VN_NEVER;
	if (!sender->draining || (txq->port->carrier && !vn_overdue(vn_now())))
		return VN_WAIT_TX;
	vn_tx_buffer_give_up(&sender->buffer, txq);
	return VN_BUSY;
}

int
vn_netdev_add_sender(struct vn_netdev *netdev, unsigned int queue, unsigned int slot)
{
	struct sender *sender = vn_task_new(sizeof(*sender), slot, send_frames);

	if (!sender)
		return -VN_FAILED;
	vn_task_bind(&sender->task, NULL, &netdev->port->txq[queue]);
	sender->task.fd =
		netdev->punt ? vn_punt_fd(netdev->punt) : vn_kni_queue_fd(netdev->kni, queue);
	sender->task.seldom = netdev->punt != NULL;
	sender->kni = netdev->kni;
	sender->punt = netdev->punt;
	sender->queue = queue;
	return 0;
}
