/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that does all that a worker must not: signals, timers, link state and live rates. */
#ifndef VN_CONTROL_H
#define VN_CONTROL_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

struct vn_control {
	pthread_t thread;
	cpu_set_t cpus; /* for any thread that is not a worker */
	int signal_fd, wake_fd;
	_Atomic bool quit;
};

struct vn_runtime;

/* Call before any thread exists, so that all inherit it. Signals wait until the thread starts. */
int vn_control_block_signals(struct vn_control *control);

/* Call once the EAL has placed the workers. */
void vn_control_choose_cpus(struct vn_runtime *rt);

int vn_control_start(struct vn_runtime *rt);

/* Have it look at the deadline again. */
void vn_control_wake(const struct vn_control *control);

void vn_control_stop(struct vn_control *control);

#endif
