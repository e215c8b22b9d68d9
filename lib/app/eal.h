/* SPDX-License-Identifier: BSD-3-Clause */

/* Starting the EAL, with the user's arguments or with ones chosen for this machine. */
#ifndef VN_EAL_H
#define VN_EAL_H

#include "runtime.h"

int vn_eal_validate(const struct vn_settings *settings);
int vn_eal_start(struct vn_runtime *rt);

#endif
