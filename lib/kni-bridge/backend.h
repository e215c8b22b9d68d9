/* SPDX-License-Identifier: BSD-3-Clause */

/* A back end makes the interface and moves frames, each after a virtio-net header. */
#ifndef VN_KNI_BACKEND_H
#define VN_KNI_BACKEND_H

#include <sys/uio.h>

#include "kni.h"

/* TCP has about 2,900 full frames in flight at most, with the kernel's default buffers. */
#define VN_KNI_QUEUE_LENGTH 8192

#define vn_kni_fail(error, code, ...)                                                              \
	(snprintf((error)->text, sizeof((error)->text), __VA_ARGS__), (code))

struct vn_kni_device {
	unsigned int queues;
	int fd[VN_KNI_MAX_QUEUES]; /* each signals frames from the kernel */
};

/* Errors are negative. -ENODEV says that the interface is gone, and -ENETDOWN that it is down. */
struct vn_kni_backend {
	const char *name;
	int (*open)(struct vn_kni_device *device, const struct vn_kni_config *config,
		    struct vn_kni_error *error);
	void (*close)(struct vn_kni_device *device);

	/* Returns the length with the header, or -EAGAIN. */
	ssize_t (*read)(const struct vn_kni_device *device, unsigned int queue, void *buffer,
			size_t size);
	int (*write)(const struct vn_kni_device *device, unsigned int queue,
		     const struct iovec *parts, int count);

	int (*set_carrier)(const struct vn_kni_device *device, bool on);

	/* Where the interface is now: returns a new descriptor of its namespace. */
	int (*locate)(const struct vn_kni_device *device, char name[IFNAMSIZ]);
};

extern const struct vn_kni_backend vn_kni_tap;

#endif
