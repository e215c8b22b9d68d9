/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Spreading busy receive queues over the workers. Twice a second the control thread weighs what
 * each queue has received, and moves tasks that allow it from the busiest worker to the idlest.
 */
#ifndef VN_BALANCE_H
#define VN_BALANCE_H

/* Call once, before the workers run. */
void vn_balance_start(void);

#endif
