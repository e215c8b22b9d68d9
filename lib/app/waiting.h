/* SPDX-License-Identifier: BSD-3-Clause */

/* A switch's ports wait while their devices are missing, and join when those appear. */
#ifndef VN_WAITING_H
#define VN_WAITING_H

#include "runtime.h"

/* For a program that has a vn_port_user. */
void vn_waiting_start(const struct vn_runtime *rt);

#endif
