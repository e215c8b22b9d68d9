/* SPDX-License-Identifier: BSD-3-Clause */

/* Receiving, sending and dropping, with the counting done. Each queue belongs to one worker. */
#ifndef VN_PORT_QUEUE_H
#define VN_PORT_QUEUE_H

#include <stdalign.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "config/settings.h"
#include "packet/frame.h"
#include "sched/task.h"
#include "stats/counters.h"

/* The reasons that any port can have. */
extern vn_counter_t vn_rx_missed, vn_rx_errors, vn_rx_oversize, vn_rx_filtered, vn_rx_abandoned,
	vn_tx_full, vn_tx_link_down, vn_tx_oversize, vn_tx_errors, vn_tx_unread;

/* The most that a receive burst is rounded up to. */
#define VN_LONGEST_STEP 8

/* As a DPDK driver's. */
typedef uint16_t vn_burst_fn(void *context, struct rte_mbuf **mbufs, uint16_t count);

struct vn_queue;

/* Something that sees each burst of a queue. A queue with none pays one test for each burst. */
struct vn_hook {
	/* On a receive queue. It may take frames out, and returns how many are left. */
	uint16_t (*receive)(const struct vn_hook *hook, struct vn_queue *rxq,
			    struct rte_mbuf **mbufs, uint16_t count);

	/* On a transmit queue. It calls vn_hook_send(hook->next, ...), and returns as that does. */
	uint16_t (*send)(const struct vn_hook *hook, struct vn_queue *txq, struct rte_mbuf **mbufs,
			 uint16_t count);

	/*
	 * A hook sees only mbufs. One that has these two can let a burst pass in place, unseen, and
	 * is then told how many frames it had.
	 */
	bool (*needs_frames)(const struct vn_hook *hook);
	void (*skipped)(const struct vn_hook *hook, uint16_t count);

	void *context;
	_Atomic(struct vn_hook *) next;
};

struct vn_queue {
	alignas(RTE_CACHE_LINE_SIZE) vn_burst_fn *burst;
	void *context;
	const struct vn_frame_ops *frame_ops; /* or NULL; see in_place.h */
	void *frame_context;
	void *const *callbacks; /* NULL, or where DPDK lists an ethdev queue's, such as pdump's */
	_Atomic(struct vn_hook *) hooks;
	struct vn_shared_queue *lock;  /* NULL unless other workers send on the device's queue */
	uint16_t id;                   /* the device's, which transmit queues may share */
	uint16_t step;                 /* a receive burst is a multiple of this */
	_Atomic uint32_t max_frame;    /* follows the MTU of a kernel interface */
	_Atomic uint32_t max_untagged; /* less than that where the kernel sends */

	/* Once the program is stopping, a receive queue yields what it held then, and no more. */
	enum {
		VN_FLOWING,
		VN_DRAINING,
		VN_DRAINED
	} state;
	const _Atomic bool *stopping;
	struct vn_port *port;
	const struct vn_tx_buffer *next_turn;

	_Atomic uint64_t counters[VN_MAX_COUNTERS];

	_Atomic uint64_t segmented, segments; /* large frames that have left in pieces, and those */
	struct vn_waker waker;
	uint16_t (*drain)(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted);
	int64_t drain_budget;
	uint64_t drained_bytes;
	uint32_t empty_bursts;

	struct {
		uint64_t total, recent, next_move;
	} work; /* for balance.c */

	/* For the first of the transmit queues that share one of the device's. */
	struct vn_shared_queue {
		alignas(RTE_CACHE_LINE_SIZE) _Atomic bool taken;
		vn_burst_fn *burst;
		void *context;
	} shared;
};

/* The first "own" of these transmit queues are a device's. Have all "count" of them use those. */
void vn_queues_share(struct vn_queue *txq, unsigned int own, unsigned int count);

void vn_queue_lock(struct vn_shared_queue *shared);

static inline void
vn_queue_unlock(struct vn_shared_queue *shared)
{
	atomic_store_explicit(&shared->taken, false, memory_order_release);
}

/*
 * A hook stays the caller's, and the last one added runs last. Both are safe while the queue is in
 * use, but a removed hook must last until a vn_workers_call() has returned.
 */
void vn_hook_add(struct vn_queue *queue, struct vn_hook *hook);
void vn_hook_remove(struct vn_queue *queue, const struct vn_hook *hook);

uint16_t vn_hooks_receive(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t count);

/* Send through this hook and those after it. NULL sends on the device. */
static inline uint16_t
vn_hook_send(const struct vn_hook *hook, struct vn_queue *txq, struct rte_mbuf **mbufs,
	     uint16_t count)
{
	return unlikely(hook) ? hook->send(hook, txq, mbufs, count)
			      : txq->burst(txq->context, mbufs, count);
}

/* NULL, or what is shown each frame that this thread drops, just before. */
typedef void vn_drop_watcher_fn(const struct vn_queue *queue, vn_counter_t reason,
				struct rte_mbuf *const *mbufs, unsigned int count);
extern __thread vn_drop_watcher_fn *vn_drop_watcher;

/* The one way to drop frames that a program holds: count them, and free them. */
void vn_drop(struct vn_queue *queue, vn_counter_t reason, struct rte_mbuf **mbufs,
	     unsigned int count);

/* The same for frames that are in no mbuf, or whose mbufs stay the caller's. */
static inline void
vn_count_drops(struct vn_queue *queue, vn_counter_t reason, uint64_t count)
{
	vn_count(&queue->counters[reason], count);
}

static inline bool
vn_fits(const struct vn_queue *queue, const uint8_t *frame, uint32_t len)
{
	return len <= queue->max_untagged ||
	       (len <= queue->max_frame && (frame[12] << 8 | frame[13]) == RTE_ETHER_TYPE_VLAN);
}

/* Drop the frames that do not fit, or whose segments would not. Returns how many are left. */
uint16_t vn_drop_oversize(struct vn_queue *queue, vn_counter_t reason, struct rte_mbuf **mbufs,
			  uint16_t count);

/*
 * Ways to drain a receive queue. The first ends at an empty burst, or after a ring's worth. The
 * second is for a type that can count the frames that wait.
 */
uint16_t vn_queue_drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted);
uint16_t vn_queue_drain_exactly(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted,
				uint32_t (*backlog)(void *context));

static inline uint64_t
vn_bytes(struct rte_mbuf *const *mbufs, unsigned int count)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++)
		bytes += mbufs[i]->pkt_len;
	return bytes;
}

/* The three steps of vn_receive(), for a caller that has more to look at in each frame. */
static inline uint16_t
vn_receive_uncounted(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	wanted = RTE_ALIGN_CEIL(wanted, rxq->step);
	if (unlikely(atomic_load_explicit(rxq->stopping, memory_order_relaxed)))
		return rxq->state == VN_DRAINED ? 0 : rxq->drain(rxq, mbufs, wanted);
	return rxq->burst(rxq->context, mbufs, wanted);
}

/* Returns how many frames are left. If that is fewer, tally->bytes is too high. */
static inline uint16_t
vn_count_received(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t count,
		  struct vn_tally *tally)
{
	/* Some virtual devices ignore the MTU, and would hand on chains that no port agreed to. */
	if (unlikely(tally->longest > rxq->max_frame)) {
		count = vn_drop_oversize(rxq, vn_rx_oversize, mbufs, count);
		tally->bytes = vn_bytes(mbufs, count);
	}
	vn_count(&rxq->counters[VN_RX_PACKETS], count);
	vn_count(&rxq->counters[VN_RX_BYTES], tally->bytes);
	return unlikely(rxq->hooks) ? vn_hooks_receive(rxq, mbufs, count) : count;
}

/*
 * Receive about "wanted" frames. A NIC may give up to 7 more, since its vector path rounds a
 * request down to a multiple of 4 or 8. "mbufs" must hold VN_MAX_BURST.
 */
static inline uint16_t
vn_receive(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const uint16_t count = vn_receive_uncounted(rxq, mbufs, wanted);
	struct vn_tally tally = {0};

	if (count == 0)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		vn_tally_add(&tally, mbufs[i]->pkt_len);
	return vn_count_received(rxq, mbufs, count, &tally);
}

/* For a task that received nothing: done if the program is stopping and the queue is drained. */
static inline enum vn_task_state
vn_nothing_received(const struct vn_queue *rxq)
{
	if (rxq->state == VN_FLOWING)
		return VN_WAIT_RX;
	return rxq->state == VN_DRAINED ? VN_DONE : VN_BUSY;
}

static inline struct vn_queue *
vn_waker_queue(const struct vn_waker *waker)
{
	return (struct vn_queue *)((char *)waker - offsetof(struct vn_queue, waker));
}

/* For a task that has such a queue. */
#define vn_task_rxq(task) vn_waker_queue((task)->input)
#define vn_task_txq(task) vn_waker_queue((task)->output)

/* Frames on their way to one transmit queue. What the queue does not take stays here. */
struct vn_tx_buffer {
	uint16_t first;
	uint16_t segment; /* how many have gone of the first frame's, if that is large */
	uint32_t count;
	uint64_t bytes;
	union {
		struct rte_mbuf *mbufs[VN_MAX_BURST];
		struct vn_frame *frames[VN_MAX_BURST]; /* until their burst is released */
	};
};

/* The buffer was empty, and the caller has put "count" frames in it. */
static inline void
vn_tx_buffer_filled(struct vn_tx_buffer *buffer, uint16_t count)
{
	buffer->first = 0;
	buffer->count = count;
	buffer->bytes = vn_bytes(buffer->mbufs, count);
}

/* Offer the frames, and return how many were taken. */
static inline uint16_t
vn_tx_buffer_send(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	const uint16_t sent =
		vn_hook_send(txq->hooks, txq, buffer->mbufs + buffer->first, buffer->count);

	if (sent == 0)
		return 0;
	buffer->first += sent;
	buffer->count -= sent;

	/* A sent mbuf is no longer ours to read. */
	const uint64_t left = vn_bytes(buffer->mbufs + buffer->first, buffer->count);

	vn_count(&txq->counters[VN_TX_PACKETS], sent);
	vn_count(&txq->counters[VN_TX_BYTES], buffer->bytes - left);
	buffer->bytes = left;
	return sent;
}

/* The same for frames that may be unfinished, and a port that does not take such frames. */
uint16_t vn_tx_buffer_finish(struct vn_tx_buffer *buffer, struct vn_queue *txq);

/*
 * For tasks of one worker that share a transmit queue. Whichever finds it full has the next turn,
 * so that a busy one cannot starve the others.
 */
static inline bool
vn_has_turn(const struct vn_tx_buffer *buffer, const struct vn_queue *txq)
{
	return likely(!txq->next_turn) || txq->next_turn == buffer || txq->next_turn->count == 0;
}

/* Returns how many frames were taken. */
static inline uint16_t
vn_send_in_turn(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	uint16_t sent;

	if (!vn_has_turn(buffer, txq))
		return 0;
	sent = vn_tx_buffer_send(buffer, txq);
	txq->next_turn = sent ? NULL : buffer;
	return sent;
}

/* Free frames that the program made itself and has not counted. They are not drops. */
static inline void
vn_tx_buffer_discard(struct vn_tx_buffer *buffer)
{
	rte_pktmbuf_free_bulk(buffer->mbufs + buffer->first, buffer->count);
	buffer->count = 0;
}

#endif
