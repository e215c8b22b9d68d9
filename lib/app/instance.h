/* SPDX-License-Identifier: BSD-3-Clause */

/* An instance's name, and the directory of that name where DPDK puts its telemetry socket. */
#ifndef VN_INSTANCE_H
#define VN_INSTANCE_H

#include <limits.h>

struct vn_instance {
	char name[64];
	char directory[PATH_MAX]; /* empty unless it is ours to remove */
	int lock;
};

/* Take the name, or fail if a running program has it. */
int vn_instance_claim(struct vn_instance *instance);

void vn_instance_release(struct vn_instance *instance);

#endif
