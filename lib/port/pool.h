/* SPDX-License-Identifier: BSD-3-Clause */

/* The mbuf pools: one on each NUMA node that has a port. */
#ifndef VN_POOL_H
#define VN_POOL_H

#include "port.h"

/* Give each planned port its pools. "room" is the least mbuf size that later ports may need. */
int vn_pools_create(uint32_t room);

/* The same for a port that comes later, if the pools have room for it. */
int vn_pool_share(struct vn_port *port);

#endif
