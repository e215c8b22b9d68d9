/* SPDX-License-Identifier: BSD-3-Clause */

/* Stopping: tasks drain what they hold, and then finish. Any thread may call any of these. */
#ifndef VN_STOP_H
#define VN_STOP_H

#include <stdatomic.h>
#include <stdbool.h>

#include "util/clock.h"

/* How long tasks may take over draining. */
#define VN_DRAIN_LIMIT (2 * VN_SECOND)

extern struct vn_stop_state {
	_Atomic bool stopping;
	_Atomic bool hurrying; /* the user has asked again: drop whatever would take time */
	_Atomic uint64_t time;
	int fd; /* readable once stopping */
} vn_stop_state;

int vn_stop_init(void);
void vn_stop(void);

static inline bool
vn_stopping(void)
{
	return atomic_load_explicit(&vn_stop_state.stopping, memory_order_relaxed);
}

static inline bool
vn_hurrying(void)
{
	return vn_stop_state.hurrying;
}

/* Whether a task that cannot get on should give up and count what it holds. */
static inline bool
vn_overdue(uint64_t now)
{
	return vn_stop_state.stopping &&
	       (vn_hurrying() || now >= vn_stop_state.time + VN_DRAIN_LIMIT);
}

#endif
