/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Putting ports' keys into effect while the workers run. No worker waits for it. Whatever a change
 * forbids is forbidden first; then each worker ends its burst; and only then is anything new
 * allowed. So a frame passes only where the old keys or the new would let it, and one that both
 * would let pass is not lost.
 */
#ifndef L2FWD_UPDATE_H
#define L2FWD_UPDATE_H

#include "rules.h"

/* For each member whose keys or wire have changed, or that has not joined yet. */
void update_members(struct vswitch *sw);

/* Take a member out of every set and of the table. Its tasks have been removed. */
void update_withdraw(struct vswitch *sw, struct member *member);

#endif
