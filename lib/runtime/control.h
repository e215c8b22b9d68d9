/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that does all that a worker must not: signals, timers, link state and live rates. */
#ifndef VN_CONTROL_H
#define VN_CONTROL_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#define VN_MAX_CHORES 64

/* Work for the control thread, ten times a second and whenever the descriptor is readable. */
struct vn_chore {
	int fd;
	void (*run)(struct vn_chore *chore);
	void (*end)(struct vn_chore *chore); /* once the counters have been reported; or NULL */
};

struct vn_control {
	pthread_t thread;
	pthread_mutex_t lock; /* held for each turn of its work, and for each command */
	cpu_set_t cpus;       /* for any thread that is not a worker */
	int signal_fd, wake_fd;
	_Atomic bool quit;
	struct vn_chore *chores[VN_MAX_CHORES];
	_Atomic unsigned int chore_count;
};

struct vn_runtime;

/* Call before any thread exists, so that all inherit it. Signals wait until the thread starts. */
int vn_control_block_signals(struct vn_control *control);

int vn_control_start(struct vn_runtime *rt);

/* Have it look at the deadline again. */
void vn_control_wake(const struct vn_control *control);

/* For the main thread. */
void vn_control_add(struct vn_control *control, struct vn_chore *chore);

/* Stopping runs each chore a last time. */
void vn_control_stop(struct vn_control *control);
void vn_control_end_chores(const struct vn_control *control);

#endif
