/* SPDX-License-Identifier: BSD-3-Clause */

/* A back end makes the interface and moves frames, each after a virtio-net header. */
#ifndef VN_KNI_BACKEND_H
#define VN_KNI_BACKEND_H

#include <sys/uio.h>

#include "kni.h"

/* TCP has about 2,900 full frames in flight at most, with the kernel's default buffers. */
#define VN_KNI_QUEUE_LENGTH 8192

#define VN_TAP_DEVICE "/dev/net/tun"
#define VN_OWN_NAMESPACE "/proc/thread-self/ns/net"
#define VN_NAME_TAKEN "an interface has this name: choose another"

#define vn_kni_fail(error, code, ...)                                                              \
	(snprintf((error)->text, sizeof((error)->text), __VA_ARGS__), (code))

struct vn_kni_device {
	unsigned int queues;
	int fd[VN_KNI_MAX_QUEUES]; /* each signals frames from the kernel */
	int control_fd;            /* of its TAP, if it is one */
	void *state;               /* the back end's */

	/* The library sets these. The first two are as of the last sync. */
	_Atomic bool up, gone, draining;
};

/* Errors are negative. -ENODEV says that the interface is gone, and -ENETDOWN that it is down. */
struct vn_kni_backend {
	const char *name;
	bool offloads;
	int (*check)(struct vn_kni_error *error); /* whether it is there; may be NULL */

	/* Closing follows even if this fails. */
	int (*open)(struct vn_kni_device *device, const struct vn_kni_config *config,
		    struct vn_kni_error *error);
	void (*close)(struct vn_kni_device *device);

	/* Returns the length with the header, or -EAGAIN. */
	ssize_t (*read)(const struct vn_kni_device *device, unsigned int queue, void *buffer,
			size_t size);
	int (*write)(const struct vn_kni_device *device, unsigned int queue,
		     const struct iovec *parts, int count);

	/* If NULL, the interface loses its carrier whenever it is down, and netlink sets it. */
	int (*set_carrier)(const struct vn_kni_device *device, bool on);

	/* Where the interface is now: returns a new descriptor of its namespace. */
	int (*locate)(const struct vn_kni_device *device, char name[IFNAMSIZ]);
};

extern const struct vn_kni_backend vn_kni_tap, vn_kni_vhost, vn_kni_module;

/* tap.c, for any back end whose interface is a TAP. */
int vn_tap_set_carrier(const struct vn_kni_device *device, bool on);
int vn_tap_locate(const struct vn_kni_device *device, char name[IFNAMSIZ]);
bool vn_tap_is_here(int fd); /* in this thread's namespace */
bool vn_tap_is_up(int fd);

#endif
