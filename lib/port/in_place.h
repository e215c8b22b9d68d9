/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Receiving and sending without mbufs, where a port can; packet/frame.h has the idea.
 *
 * Frames are held from vn_read() to vn_release(), and their link cannot heal meanwhile. So a task
 * releases them before it returns, and before any call that may block. What has to wait, or is for
 * a port that takes only mbufs, is copied first.
 */
#ifndef VN_PORT_IN_PLACE_H
#define VN_PORT_IN_PLACE_H

#include "packet/either.h"
#include "queue.h"

bool vn_hooks_need_frames(const struct vn_queue *queue);
void vn_hooks_skipped(const struct vn_queue *queue, uint16_t count);

/* Whether the next burst may go by vn_read() or vn_write(). */
static inline bool
vn_works_in_place(const struct vn_queue *queue)
{
	/* Like hooks, DPDK's callbacks see only mbufs. */
	if (queue->callbacks && unlikely(__atomic_load_n(queue->callbacks, __ATOMIC_RELAXED)))
		return false;
	return queue->frame_ops && (likely(!queue->hooks) || !vn_hooks_need_frames(queue));
}

static inline bool
vn_can_read(const struct vn_queue *rxq)
{
	return vn_works_in_place(rxq) && !atomic_load_explicit(rxq->stopping, memory_order_relaxed);
}

/* Up to "wanted" frames, counted. Unless there are none, call vn_release() next. */
static inline uint16_t
vn_read(struct vn_queue *rxq, struct vn_frame *frames, uint16_t wanted, struct vn_tally *tally)
{
	const uint16_t count = rxq->frame_ops->read(rxq->frame_context, frames, wanted, tally);

	if (count == 0)
		return 0;
	vn_count(&rxq->counters[VN_RX_PACKETS], count);
	vn_count(&rxq->counters[VN_RX_BYTES], tally->bytes);
	if (unlikely(rxq->hooks))
		vn_hooks_skipped(rxq, count);
	return count;
}

static inline void
vn_release(struct vn_queue *rxq)
{
	rxq->frame_ops->release(rxq->frame_context);
}

/* Copy frames that were read from this queue. Returns fewer if its pool runs dry. */
static inline uint16_t
vn_copy_to_mbufs(struct vn_queue *rxq, struct vn_frame *const *frames, struct rte_mbuf **mbufs,
		 uint16_t count)
{
	return rxq->frame_ops->to_mbufs(rxq->frame_context, frames, mbufs, count);
}

static inline void
vn_drop_packets(struct vn_queue *queue, vn_counter_t reason, union vn_packet *packets,
		unsigned int count, bool in_place)
{
	if (in_place)
		vn_count_drops(queue, reason, count);
	else
		vn_drop(queue, reason, &packets->mbuf, count);
}

/* Offer the frames, and return how many were taken and counted. */
static inline uint16_t
vn_write(struct vn_queue *txq, struct vn_frame *const *frames, uint16_t count)
{
	uint64_t bytes;

	if (unlikely(txq->lock))
		vn_queue_lock(txq->lock);
	count = txq->frame_ops->write(txq->frame_context, frames, count, &bytes);
	if (unlikely(txq->lock))
		vn_queue_unlock(txq->lock);
	vn_count(&txq->counters[VN_TX_PACKETS], count);
	vn_count(&txq->counters[VN_TX_BYTES], bytes);
	if (unlikely(txq->hooks) && count > 0)
		vn_hooks_skipped(txq, count);
	return count;
}

/* How many frames the queue has taken that its peer has not read. */
uint32_t vn_unread(struct vn_queue *txq);

#endif
