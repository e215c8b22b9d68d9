/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Putting ports' keys into effect while the workers run. No worker waits for it. Whatever a change
 * forbids is forbidden first; then each worker ends its burst; and only then is anything new
 * allowed. So a frame passes only where the old keys or the new would let it, and one that both
 * would let pass is not lost.
 */
#ifndef L2FWD_UPDATE_H
#define L2FWD_UPDATE_H

#include "state.h"

/* For each member whose keys or wire have changed, or that has not joined yet. */
void update_members(struct vswitch *sw);

/* Take a member out of every set and of the table. Its tasks have been removed. */
void update_withdraw(struct vswitch *sw, struct member *member);

/* By default no one port can fill the table. */
static inline uint32_t
most_macs(const struct vswitch *sw, const struct port_keys *keys)
{
	return keys->max_macs ?: (sw->fdb.size + 1) / 2;
}

#endif
