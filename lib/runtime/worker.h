/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A program's data path is a set of tasks. Each lcore runs a worker that polls its share of them
 * in turn. A task does one burst at most, never waits, and says what it would wait for. When all
 * of a worker's tasks would wait, it spins briefly, then yields, then sleeps until one can go on.
 */
#ifndef VN_WORKER_H
#define VN_WORKER_H

#include <semaphore.h>

#include "queue.h"

enum vn_task_state {
	VN_BUSY,
	VN_WAIT_RX,   /* for frames on task->rxq */
	VN_WAIT_TX,   /* for room on task->txq */
	VN_WAIT_FD,   /* for the next event on task->fd */
	VN_WAIT_TIME, /* for task->wake_at alone */
	VN_DONE,
};

struct vn_task {
	enum vn_task_state (*poll)(struct vn_task *task);
	struct vn_runtime *rt;
	struct vn_queue *rxq, *txq; /* either may be NULL */
	int fd;                     /* -1 unless the task sets it before the workers run */
	bool seldom; /* while it waits for that and others are busy, most rounds pass it over */
	uint64_t wake_at; /* ends any wait; VN_NEVER unless the task sets it */

	enum vn_task_state state;
	unsigned int worker;
	bool fd_can_wake;
	struct rte_epoll_event fd_event;
	struct vn_task *next;
};

/*
 * Allocate a zeroed structure that starts with a task, and give it to a worker. Tasks with the same
 * "slot" share a worker, and slots are dealt to the workers in turn. Returns NULL after logging.
 */
void *vn_task_new(struct vn_runtime *rt, size_t size, unsigned int slot,
		  enum vn_task_state (*poll)(struct vn_task *task));

/* The same in two steps, for while the workers run. Only the task's own worker may attach it. */
void *vn_task_alloc(struct vn_runtime *rt, size_t size, unsigned int slot,
		    enum vn_task_state (*poll)(struct vn_task *task));
void vn_task_attach(struct vn_task *task);

/* Likewise. The task is then the caller's, to free(). */
void vn_task_detach(struct vn_task *task);

/* For a task that received nothing: done if the program is stopping and the queue is drained. */
static inline enum vn_task_state
vn_nothing_received(const struct vn_queue *rxq)
{
	if (rxq->state == VN_FLOWING)
		return VN_WAIT_RX;
	return rxq->state == VN_DRAINED ? VN_DONE : VN_BUSY;
}

/*
 * For tasks of one worker that share a transmit queue. Whichever finds it full has the next turn,
 * so that a busy one cannot starve the others. Returns how many frames were taken.
 */
static inline uint16_t
vn_send_in_turn(struct vn_task *task, struct vn_outbox *outbox)
{
	struct vn_queue *txq = task->txq;
	uint16_t sent;

	if (unlikely(txq->next_turn) && txq->next_turn != outbox && txq->next_turn->count > 0)
		return 0;
	sent = vn_outbox_send(outbox, txq);
	txq->next_turn = sent ? NULL : outbox;
	return sent;
}

/* The slot of the worker on this lcore. */
unsigned int vn_slot_of(unsigned int lcore);

struct vn_call {
	void (*run)(void *context, unsigned int worker);
	void *context;
	sem_t done;
};

struct vn_worker {
	alignas(RTE_CACHE_LINE_SIZE) struct vn_runtime *rt;
	struct vn_task *tasks;
	_Atomic(struct vn_call *) call;
	int bell;   /* ends its sleep */
	bool stuck; /* as vn_workers_probe() last found */

	/* Its way of waiting. */
	int epoll;
	bool shares_cpu; /* with another thread of this program */
	bool armed;
	_Atomic uint64_t idle_since;       /* 0 while there is work */
	_Atomic uint64_t began, idle_time; /* the second is up to idle_since */
	uint64_t busy_time;                /* as last told */
	struct rte_epoll_event stop_event, bell_event;
};

/* The slot of the worker that asks. */
extern __thread unsigned int vn_this_worker;

/* Call once the EAL is up. */
int vn_workers_init(struct vn_runtime *rt);

/* Run on every lcore until all tasks are done. */
void vn_workers_run(struct vn_runtime *rt);

/*
 * Have each worker in turn call "run", if not NULL, between two rounds. On return, none is still
 * in a burst that it began earlier. This is how a running data path is changed without a lock.
 * For the thread that holds the control lock.
 */
void vn_workers_call(struct vn_runtime *rt, void (*run)(void *context, unsigned int worker),
		     void *context);

/*
 * Wait up to a second for each running worker to start a round, and mark those that do not as
 * stuck. Returns the first of them, or -1. For the thread that holds the control lock.
 */
int vn_workers_probe(struct vn_runtime *rt);

/* Before a change that needs vn_workers_call(): fail if that would wait for a stuck worker. */
int vn_workers_check(struct vn_runtime *rt);

/* How long it has had work, whether or not it sleeps when it has none. For commands. */
uint64_t vn_worker_busy_time(struct vn_worker *worker);

/* idle.c, for the worker's own thread. */
void vn_idle_init(struct vn_worker *worker);
void vn_idle_fini(struct vn_worker *worker);
void vn_idle_watch(const struct vn_worker *worker, struct vn_task *task);
void vn_idle_unwatch(const struct vn_worker *worker, struct vn_task *task);
void vn_idle_disarm(struct vn_worker *worker);

/* Call after each round in which no task got anywhere. */
void vn_idle(struct vn_worker *worker);

#endif
