/* SPDX-License-Identifier: BSD-3-Clause */

/* Calls to a worker: how a running data path is changed without a lock. */
#ifndef VN_CALL_H
#define VN_CALL_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <rte_common.h>

/* These are for the thread that holds the control lock. */

/*
 * Have each worker in turn call "run", if not NULL, between two rounds. On return, none is still
 * in a burst that it began earlier.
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

/* The rest are for the workers' own loop. */

struct vn_mailbox {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic(struct vn_call *) call;
	int bell;   /* ends the worker's sleep */
	bool stuck; /* as vn_workers_probe() last found */
};

extern struct vn_mailbox vn_mailboxes[RTE_MAX_LCORE];

/* They start closed. A call to a closed one runs in the caller's thread. */
int vn_mailboxes_init(void);
void vn_mailboxes_open(void);
void vn_mailbox_close(unsigned int slot);

/* Run the call that waits, if one does. */
void vn_mailbox_take(unsigned int slot);

#endif
