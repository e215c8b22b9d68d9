/* SPDX-License-Identifier: BSD-3-Clause */

/* The workers, one on each lcore, as the rest of a program meets them. */
#ifndef VN_WORKER_H
#define VN_WORKER_H

#include "task.h"

/* The slot of the worker that asks. */
extern __thread unsigned int vn_this_worker;

/* The slot of the worker on this lcore. */
unsigned int vn_slot_of(unsigned int lcore);

/* Call once the EAL is up. With "busy_poll", they never sleep. */
int vn_workers_init(bool busy_poll);

/* Before they run: as if "busy_poll" had been set. */
void vn_workers_never_sleep(void);

/* Run on every lcore until all tasks are done. If tasks may come, that is also after vn_stop(). */
void vn_workers_run(bool tasks_may_come);

/* The rest are for the thread that holds the control lock. */

/*
 * Have each worker in turn call "run", if not NULL, between two rounds. On return, none is still
 * in a burst that it began earlier. This is how a running data path is changed without a lock.
 */
void vn_workers_call(void (*run)(void *context, unsigned int worker), void *context);
void vn_worker_call(unsigned int slot, void (*run)(void *context, unsigned int worker),
		    void *context);

/*
 * Wait up to a second for each running worker to start a round, and mark those that do not as
 * stuck. Returns the first of them, or -1.
 */
int vn_workers_probe(void);
bool vn_worker_is_stuck(unsigned int slot);

/* Before a change that needs a worker: fail if it would wait for a stuck one. */
int vn_workers_check(void);

/* How long it has had work, whether or not it sleeps when it has none. */
uint64_t vn_worker_busy_time(unsigned int slot);

#endif
