/* SPDX-License-Identifier: BSD-3-Clause */

#include "tap_device.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

#define TUN_DEVICE "/dev/net/tun"
#define OFFLOADS (TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_TSO_ECN)

/* With one queue, the kernel refuses an interface that another program has. */
static int
attach(struct vn_tap_device *device, const char *title, const char *name)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
	const int ret = vn_netlink_connect(&device->netlink);

	if (ret < 0)
		return vn_failure("%s: cannot open a netlink socket: %s", title, strerror(-ret));
	device->fd = open(TUN_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (device->fd < 0)
		return vn_failure(
			"%s: cannot open " TUN_DEVICE
			": %m; run as root with the tun module loaded, and pass the device to any container",
			title);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	device->made = if_nametoindex(name) == 0;
	if (ioctl(device->fd, TUNSETIFF, &request) == 0 &&
	    ioctl(device->fd, TUNSETVNETHDRSZ, &(int){sizeof(struct virtio_net_hdr)}) == 0 &&
	    ioctl(device->fd, TUNSETOFFLOAD, OFFLOADS) == 0)
		return 0;
	if (!device->made && (errno == EBUSY || errno == EINVAL))
		return vn_fail(VN_EXISTS, NULL, "",
			       "%s: %s is taken by %s: choose another name, or delete that", title,
			       name,
			       errno == EBUSY ? "another program" : "an interface of another kind");
	return vn_failure("%s: cannot make the interface: %m%s", title,
			  errno == EPERM ? "; run as root, or with CAP_NET_ADMIN" : "");
}

static int
enter(struct vn_tap_device *device, const char *title, const char *path)
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status = {0};
	const int error =
		fd >= 0 && fstat(fd, &status) == 0 && setns(fd, CLONE_NEWNET) == 0 ? 0 : errno;

	if (fd >= 0)
		close(fd);
	if (error == EINVAL)
		return vn_bad_input(
			"%s: %s is not a network namespace: use a name that 'ip netns' lists, or /proc/PID/ns/net",
			title, path);
	if (error)
		return vn_failure("%s: cannot enter %s: %s%s", title, path, strerror(error),
				  error == EPERM || error == EACCES ? "; " VN_NAMESPACE_ADVICE
								    : "");
	device->namespace = status.st_ino;
	return 0;
}

int
vn_tap_device_open(struct vn_tap_device *device, const char *title, const char *name,
		   const char *namespace)
{
	int home, ret;

	*device = (struct vn_tap_device){.fd = -1};
	if (!namespace)
		return attach(device, title, name);

	/* This call proves that there is a way back. */
	home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	if (home < 0 || setns(home, CLONE_NEWNET) < 0) {
		ret = vn_failure("%s: cannot change namespaces: %m; " VN_NAMESPACE_ADVICE, title);
	} else {
		ret = enter(device, title, namespace) ?: attach(device, title, name);
		setns(home, CLONE_NEWNET);
	}
	if (home >= 0)
		close(home);
	return ret;
}

void
vn_tap_device_close(struct vn_tap_device *device)
{
	if (device->fd >= 0)
		close(device->fd);
	vn_netlink_close(&device->netlink);
	*device = (struct vn_tap_device){.fd = -1};
}
