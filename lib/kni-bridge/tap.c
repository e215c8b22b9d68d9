/* SPDX-License-Identifier: BSD-3-Clause */

/* The default back end: a multi-queue TAP, which any kernel has. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backend.h"

#define CLONE_DEVICE "/dev/net/tun"

/* Without TUN_F_TSO_ECN the kernel cuts up the rare frame with CWR, which some NICs would repeat.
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
	int fd = open(CLONE_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return vn_kni_fail(error, -EACCES,
				   "cannot open " CLONE_DEVICE ": %m; run as root with the tun "
				   "module loaded, and pass the device to any container");
	/* The first queue must not join somebody else's interface. */
	if (device->queues == 0)
		request.ifr_flags |= (short)IFF_TUN_EXCL;
	device->fd[device->queues++] = fd;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, TUNSETIFF, &request) == 0 && ioctl(fd, TUNSETOFFLOAD, OFFLOADS) == 0)
		return 0;
	if (errno == EBUSY)
		return vn_kni_fail(error, -EEXIST, "an interface has this name: choose another");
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
	if (ret < 0)
		close_tap(device);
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

static int
set_carrier(const struct vn_kni_device *device, bool on)
{
	return ioctl(device->fd[0], TUNSETCARRIER, &(int){on}) < 0 ? last_error() : 0;
}

static int
locate(const struct vn_kni_device *device, char name[IFNAMSIZ])
{
	struct ifreq request = {0};
	int namespace;

	if (ioctl(device->fd[0], TUNGETIFF, &request) < 0)
		return last_error();
	memcpy(name, request.ifr_name, IFNAMSIZ);
	namespace = ioctl(device->fd[0], TUNGETDEVNETNS);
	return namespace < 0 ? last_error() : namespace;
}

const struct vn_kni_backend vn_kni_tap = {
	.name = "tap",
	.open = open_tap,
	.close = close_tap,
	.read = read_tap,
	.write = write_tap,
	.set_carrier = set_carrier,
	.locate = locate,
};
