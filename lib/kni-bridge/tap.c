/* SPDX-License-Identifier: BSD-3-Clause */

/* The default back end: a multi-queue TAP, which any kernel has. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend.h"

/*
 * Without TUN_F_TSO_ECN the kernel cuts up the rare frame with
 * CWR, which some NICs would repeat.
 */
#define OFFLOADS (TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6)

static int
last_error(void)
{
	return errno == EBADFD ? -ENODEV : errno == EIO ? -ENETDOWN : -errno;
}

static void
close_tap(struct vn_kni_device *device)
{
	while (device->queues > 0)
		close(device->fd[--device->queues]);
}

static int
add_queue(struct vn_kni_device *device, const char *name, struct vn_kni_error *error)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR | IFF_MULTI_QUEUE};
	int fd = open(VN_TAP_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return vn_kni_fail(error, -EACCES,
				   "cannot open " VN_TAP_DEVICE ": %m; run as root with the tun "
				   "module loaded, and pass the device to any container");
	/* The first queue must not join somebody else's interface. */
	if (device->queues == 0)
		request.ifr_flags |= (short)IFF_TUN_EXCL;
	device->fd[device->queues++] = fd;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, TUNSETIFF, &request) == 0 && ioctl(fd, TUNSETOFFLOAD, OFFLOADS) == 0)
		return 0;
	if (errno == EBUSY)
		return vn_kni_fail(error, -EEXIST, VN_NAME_TAKEN);
	return vn_kni_fail(error, -EPERM, "cannot create it: %m%s",
			   errno == EPERM ? "; run as root, or with CAP_NET_ADMIN" : "");
}

static int
open_tap(struct vn_kni_device *device, const struct vn_kni_config *config,
	 struct vn_kni_error *error)
{
	int ret = 0;

	while (ret == 0 && device->queues < config->queues)
		ret = add_queue(device, config->name, error);
	device->control_fd = device->fd[0];
	return ret;
}

static ssize_t
read_tap(const struct vn_kni_device *device, unsigned int queue, void *buffer, size_t size)
{
	ssize_t len = read(device->fd[queue], buffer, size);

	return len < 0 ? last_error() : len;
}

static int
write_tap(const struct vn_kni_device *device, unsigned int queue, const struct iovec *parts,
	  int count)
{
	return writev(device->fd[queue], parts, count) < 0 ? last_error() : 0;
}

int
vn_tap_set_carrier(const struct vn_kni_device *device, bool on)
{
	return ioctl(device->control_fd, TUNSETCARRIER, &(int){on}) < 0 ? last_error() : 0;
}

int
vn_tap_locate(const struct vn_kni_device *device, char name[IFNAMSIZ])
{
	struct ifreq request = {0};
	int namespace;

	if (ioctl(device->control_fd, TUNGETIFF, &request) < 0)
		return last_error();
	memcpy(name, request.ifr_name, IFNAMSIZ);
	namespace = ioctl(device->control_fd, TUNGETDEVNETNS);
	return namespace < 0 ? last_error() : namespace;
}

bool
vn_tap_is_here(int fd)
{
	const int namespace = ioctl(fd, TUNGETDEVNETNS);
	struct stat there, here;
	const bool same = namespace >= 0 && fstat(namespace, &there) == 0 &&
			  stat(VN_OWN_NAMESPACE, &here) == 0 && there.st_ino == here.st_ino;

	if (namespace >= 0)
		close(namespace);
	return same;
}

/* It can be written to only then. */
bool
vn_tap_is_up(int fd)
{
	struct pollfd set = {.fd = fd, .events = POLLOUT};

	return poll(&set, 1, 0) > 0 && set.revents == POLLOUT;
}

const struct vn_kni_backend vn_kni_tap = {
	.name = "tap",
	.offloads = true,
	.open = open_tap,
	.close = close_tap,
	.read = read_tap,
	.write = write_tap,
	.set_carrier = vn_tap_set_carrier,
	.locate = vn_tap_locate,
};
