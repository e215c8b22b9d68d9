/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A queue is what one data-path thread holds. It outlives connections: the control path attaches
 * rings to it and takes them away while that thread runs.
 *
 * The thread marks the queue busy and then loads its ring. The control path clears the ring and
 * then waits while the queue is busy. That needs a full fence on both sides, but membarrier()
 * lets the rare side pay for both, so a burst costs two plain stores.
 */
#ifndef VECRING_QUEUE_H
#define VECRING_QUEUE_H

#include "ring.h"
#include "util/count.h"

struct vecring_queue {
	_Atomic(struct vecring_ring *) ring;
	_Atomic bool busy;
	bool must_fence; /* the kernel has no membarrier() */
	int poll_fd; /* readable on a wake-up; the same across connections; -1 if it never sleeps */
	int kick_fd;
};

/* Returns 0 or a negative errno. */
int vecring_queue_init(struct vecring_queue *queue, bool sleeps);
void vecring_queue_fini(struct vecring_queue *queue);

/* The queue's first ring, or NULL without a peer. Either way, call vecring_queue_leave() next. */
static inline struct vecring_ring *
vecring_queue_enter(struct vecring_queue *queue)
{
	/* A thread that polls a detached queue must not keep looking busy to the control path. */
	if (vecring_unlikely(!atomic_load_explicit(&queue->ring, memory_order_relaxed)))
		return NULL;
	atomic_store_explicit(&queue->busy, true, memory_order_relaxed);
	if (vecring_unlikely(queue->must_fence))
		atomic_thread_fence(memory_order_seq_cst);
	atomic_signal_fence(memory_order_seq_cst);
	/* Pairs with the release in vecring_queue_attach(). */
	return atomic_load_explicit(&queue->ring, memory_order_acquire);
}

static inline void
vecring_queue_leave(struct vecring_queue *queue)
{
	/* Pairs with the acquire in vecring_queues_detach(). */
	atomic_store_explicit(&queue->busy, false, memory_order_release);
}

/*
 * Data path: have poll_fd become readable once, at the next frame (receive), when half the ring
 * is free (transmit), or when a peer comes or goes. Try the queue once more before sleeping.
 */
void vecring_queue_arm(struct vecring_queue *queue);

/* The same for a receive queue, which also stays readable if frames wait already. */
void vecring_queue_arm_rx(struct vecring_queue *queue);

/* Make poll_fd readable. */
void vecring_queue_kick(const struct vecring_queue *queue);

/* Data path: how many frames wait in a receive queue. */
uint32_t vecring_queue_backlog(struct vecring_queue *queue);

/* Data path: how many frames of a transmit queue the peer has yet to read. */
uint32_t vecring_queue_unread(struct vecring_queue *queue);

/* Control path: hand over a circle of rings, and wake the queue's thread. */
void vecring_queue_attach(struct vecring_queue *queue, struct vecring_ring *first);

/* Control path: on return no thread is in, or can enter, the rings of these queues. */
void vecring_queues_detach(struct vecring_queue *const queues[], unsigned int count);

#endif
