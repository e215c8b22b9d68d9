/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK's telemetry socket. */
#ifndef VN_TELEMETRY_H
#define VN_TELEMETRY_H

#include "runtime.h"

/* NULL ends the answers, before the ports go. */
void vn_telemetry_serve(struct vn_runtime *rt);

/* Around each query: take the control lock. The first returns NULL while there are no answers. */
struct vn_runtime *vn_telemetry_enter(void);
void vn_telemetry_leave(void);

#endif
