/* SPDX-License-Identifier: BSD-3-Clause */

/* A TAP interface in any network namespace. All that fail raise an error. */
#ifndef VN_TAP_DEVICE_H
#define VN_TAP_DEVICE_H

#include "ports/interface.h"

struct vn_tap_device {
	int fd;    /* or -1 */
	bool made; /* it was not there before */
	ino_t namespace;
	struct vn_netlink netlink; /* in that */
};

/* Attach to the interface, or make it. "namespace" is a path, or NULL. Close it in any case. */
int vn_tap_device_open(struct vn_tap_device *device, const char *title, const char *name,
		       const char *namespace);
void vn_tap_device_close(struct vn_tap_device *device);

#endif
