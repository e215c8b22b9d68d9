/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A program's data path is a set of tasks. Each lcore runs a worker that polls its share of them
 * in turn. A task does one burst at most, never waits, and says what it would wait for. When all
 * of a worker's tasks would wait, it spins briefly, then yields, then sleeps until one can go on.
 */
#ifndef VN_TASK_H
#define VN_TASK_H

#include <stdbool.h>
#include <sys/queue.h>

#include <rte_epoll.h>

#include "util/clock.h"

enum vn_task_state {
	VN_BUSY,
	VN_WAIT_RX,   /* for frames, which task->input signals */
	VN_WAIT_TX,   /* for room, which task->output signals */
	VN_WAIT_FD,   /* for the next event on task->fd */
	VN_WAIT_TIME, /* for task->wake_at alone */
	VN_DONE,
};

struct vn_waker;

/* For the worker's own thread. Any of these may be NULL. */
struct vn_waker_ops {
	/* Add to the worker's epoll set, or remove, in place of "fd". Events carry the waker. */
	bool (*watch)(struct vn_waker *waker, int epoll, bool on);
	void (*arm)(struct vn_waker *waker); /* ask for one wake-up */
	void (*disarm)(struct vn_waker *waker);

	/* Nothing is lost if its task is polled late, so an idle one may be parked until it fires.
	 */
	bool allows_parking;

	/* Even an empty poll is a system call, so its task is parked however few there are. */
	bool costly;
};

/* What can end a task's wait. If it has neither "watch" nor "fd", the worker naps in between. */
struct vn_waker {
	const struct vn_waker_ops *ops; /* or NULL */
	int fd;                         /* or -1 */

	struct vn_task *task; /* one that has it; all of them are one worker's */
	unsigned int users;
	bool watched;
	bool behind; /* its last burst was full, so more frames probably wait */
	struct rte_epoll_event event;
};

struct vn_task {
	enum vn_task_state (*poll)(struct vn_task *task);
	struct vn_waker *input, *output; /* either may be NULL */
	int fd;                          /* -1 unless the task sets it before it is polled */
	bool seldom;      /* while it waits and others are busy, most rounds pass it over */
	bool urgent;      /* its input cannot wait: it is polled again while that is behind */
	uint64_t wake_at; /* ends any wait; VN_NEVER unless the task sets it */
	unsigned int worker;

	/* NULL, or called while no worker has it: get ready for this worker, or refuse. */
	bool (*may_move)(struct vn_task *task, unsigned int worker);

	enum vn_task_state state;
	bool worked; /* since its worker last looked for tasks to park */
	bool parked;
	bool called_kernel; /* in its last poll */
	LIST_ENTRY(vn_task) entry;
	struct vn_waker fd_waker;
};

/*
 * A system call takes as long as a whole burst of a link. So a task says when it is about to make
 * one, and the worker then gives as much time again to the tasks that make none, if they have work.
 */
extern __thread uint64_t vn_kernel_called_at; /* by the TSC, or 0 */

static inline void
vn_calling_kernel(void)
{
	vn_kernel_called_at = vn_kernel_called_at ?: __builtin_ia32_rdtsc();
}

/*
 * Allocate a zeroed structure that starts with a task. Tasks with the same "slot" share a worker,
 * and slots are dealt to the workers in turn. Returns NULL after raising an error.
 */
void *vn_task_alloc(size_t size, unsigned int slot,
		    enum vn_task_state (*poll)(struct vn_task *task));

/*
 * Give it to its worker, and take it back, to free(). While the workers run, the caller holds the
 * control lock, and these wait until the worker is between two rounds.
 */
void vn_task_add(struct vn_task *task);
void vn_task_remove(struct vn_task *task);

/* Likewise give it to another worker, if it agrees. */
bool vn_task_move(struct vn_task *task, unsigned int slot);

/* Have its worker let go of its input's descriptor, which may then change, or take it up again. */
void vn_task_watch_input(struct vn_task *task, bool on);

/* Allocate and add, for before the workers run. */
void *vn_task_new(size_t size, unsigned int slot, enum vn_task_state (*poll)(struct vn_task *task));

#endif
