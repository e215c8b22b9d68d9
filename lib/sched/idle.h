/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How a worker waits, for worker.c. All of this is for the worker's own thread.
 *
 * With many tasks, a worker parks those that have been idle for a while: it arms their wakers and
 * stops polling them. A round, and going to sleep, then cost only as much as the busy tasks. A
 * worker that never sleeps has no wakers, so it polls a few of the parked tasks now and then.
 */
#ifndef VN_IDLE_H
#define VN_IDLE_H

#include <stdatomic.h>

#include "task.h"

/* With no more tasks than this, polling them all costs less than asking which have woken. */
#define VN_FEW_TASKS 8

/* What a task counts for among those. */
static inline unsigned int
vn_task_weight(const struct vn_task *task)
{
	return task->input && task->input->ops && task->input->ops->costly ? VN_FEW_TASKS : 1;
}

struct vn_idle {
	LIST_HEAD(, vn_task) active, parked;
	unsigned int tasks;       /* in both lists, by their weights */
	unsigned int cheap_tasks; /* those of them that weigh 1 */
	struct vn_task *sweep;    /* the next parked one to poll, or NULL for the first */

	int epoll; /* -1 if the worker never sleeps, or has ended */
	bool busy_poll;
	bool shares_cpu; /* with another thread of this program */
	bool armed;
	_Atomic uint64_t since; /* 0 while there is work */
	uint64_t until; /* when it last went back to polling: a round that finds work is not idle */
	uint64_t next_check, next_review;
	struct vn_waker stop, bell;
};

/* "bell" is a descriptor that ends its sleep. Neither of these touches the tasks' lists. */
void vn_idle_start(struct vn_idle *idle, int bell);
void vn_idle_end(struct vn_idle *idle);

/* For a task that joins or leaves between those two. */
void vn_idle_watch(struct vn_idle *idle, struct vn_task *task);
void vn_idle_set_watched(const struct vn_idle *idle, struct vn_waker *waker, bool on);
void vn_idle_unwatch(struct vn_idle *idle, struct vn_task *task);

/* Take a task out of its list. */
void vn_idle_unlist(struct vn_idle *idle, struct vn_task *task);

/* Call after each round in which no task got anywhere. */
void vn_idle_wait(struct vn_idle *idle);

/* Call if "armed" is set after a round in which one did. */
void vn_idle_disarm(struct vn_idle *idle);

/*
 * Call now and then between rounds: bring back the parked tasks that have woken, and park others.
 * "pressed" is whether tasks that make no system calls have work.
 */
void vn_idle_review(struct vn_idle *idle, bool pressed);

#endif
