/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The control thread takes signals and runs timers. One lock covers all that is not the data path:
 * a timer, a command and a telemetry query each hold it while they run.
 */
#ifndef VN_CONTROL_H
#define VN_CONTROL_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>

/* Where every thread that is not a worker belongs. Set it before starting one. */
extern cpu_set_t vn_control_cpus;

/* Call before any thread exists, so that none takes a signal. They wait until this one starts. */
int vn_control_init(void);

/* "handle" gets SIGUSR1 and SIGUSR2, with the lock held. The other signals stop the program. */
int vn_control_start(void (*handle)(int signal, void *context), void *context);
void vn_control_stop(void);

void vn_control_lock(void);
void vn_control_unlock(void);

/* Have the control thread call vn_stop() at this time. */
void vn_stop_at(uint64_t time);

/* Start a thread on the control CPUs. */
int vn_thread_start(pthread_t *thread, const char *name, void *(*body)(void *context),
		    void *context);

#endif
