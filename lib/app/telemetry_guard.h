/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeping a telemetry query from meeting a port that is being changed. */
#ifndef VN_TELEMETRY_GUARD_H
#define VN_TELEMETRY_GUARD_H

#include "runtime.h"

/* Let queries in, or with NULL turn them away. */
void vn_telemetry_admit(struct vn_runtime *rt);

/* Around each query: take the control lock. The first returns NULL while there are no answers. */
struct vn_runtime *vn_telemetry_enter(void);
void vn_telemetry_leave(void);

#endif
