/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK's telemetry socket. */
#ifndef VN_TELEMETRY_H
#define VN_TELEMETRY_H

#include "runtime.h"

/* NULL ends the answers, before the ports go. */
void vn_telemetry_serve(struct vn_runtime *rt);

#endif
