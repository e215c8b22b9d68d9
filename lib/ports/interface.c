/* SPDX-License-Identifier: BSD-3-Clause */
#include "interface.h"

#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

const char *
vn_interface_absence(const char *name)
{
	static __thread char text[96];
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};
	int ret;

	/* To be out of descriptors says nothing about the interface. */
	if (fd < 0)
		return NULL;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	ret = ioctl(fd, SIOCGIFFLAGS, &request);
	close(fd);
	if (ret < 0)
		snprintf(text, sizeof(text), "there is no interface %s", request.ifr_name);
	else if (!(request.ifr_flags & IFF_UP))
		snprintf(text, sizeof(text), "%s is down: run 'ip link set %s up'",
			 request.ifr_name, request.ifr_name);
	return ret < 0 || !(request.ifr_flags & IFF_UP) ? text : NULL;
}
