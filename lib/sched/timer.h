/* SPDX-License-Identifier: BSD-3-Clause */

/* Work for the control thread. While that runs, the caller of any of these holds its lock. */
#ifndef VN_TIMER_H
#define VN_TIMER_H

#include <stdbool.h>
#include <sys/queue.h>

#include "util/clock.h"

#define VN_TICK (100 * VN_MS)

struct vn_timer {
	void (*run)(struct vn_timer *timer); /* it may add and remove timers, itself included */
	uint64_t period;                     /* not 0; a change applies after the next run */
	int fd;                              /* it also runs while this is readable; -1 for none */

	bool woken; /* this run is for the descriptor */
	uint64_t due;
	TAILQ_ENTRY(vn_timer) entry;
};

int vn_timers_init(void);

/* The timer stays the caller's. It first runs after a period at most. */
void vn_timer_add(struct vn_timer *timer);
void vn_timer_remove(struct vn_timer *timer);

/* Run those that are due, in the order of their adding. Returns when the next one is. */
uint64_t vn_timers_run(uint64_t now);

/* Readable when vn_timers_run() should be called before that time. These two need no lock. */
int vn_timers_fd(void);
void vn_timers_wake(void);

#endif
