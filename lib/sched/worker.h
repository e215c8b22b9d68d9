/* SPDX-License-Identifier: BSD-3-Clause */

/* The workers, one on each lcore, as the rest of a program meets them. */
#ifndef VN_WORKER_H
#define VN_WORKER_H

#include "call.h"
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

/* Under the control lock: how long it has had work, whether or not it sleeps when it has none. */
uint64_t vn_worker_busy_time(unsigned int slot);

#endif
