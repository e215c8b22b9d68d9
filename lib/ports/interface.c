/* SPDX-License-Identifier: BSD-3-Clause */
#include "interface.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static void
copy_attribute(const struct nlmsghdr *answer, uint16_t type, void *field, size_t size)
{
	const void *value = vn_netlink_attribute(answer, sizeof(struct ifinfomsg), type, size);

	if (value)
		memcpy(field, value, size);
}

static bool
is_veth(const struct nlmsghdr *answer)
{
	const struct nlattr *outer, *inner;

	mnl_attr_for_each (outer, answer, sizeof(struct ifinfomsg)) {
		if (mnl_attr_get_type(outer) != IFLA_LINKINFO)
			continue;
		mnl_attr_for_each_nested (inner, outer)
			if (mnl_attr_get_type(inner) == IFLA_INFO_KIND)
				return strcmp(mnl_attr_get_str(inner), "veth") == 0;
	}
	return false;
}

static void
read_answer(const struct nlmsghdr *answer, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(answer);
	struct vn_interface *interface = context;
	struct rtnl_link_stats64 stats = {0};

	interface->index = link->ifi_index;
	interface->type = link->ifi_type;
	interface->flags = link->ifi_flags;
	interface->is_veth = is_veth(answer);
	copy_attribute(answer, IFLA_CARRIER, &interface->carrier, 1);
	copy_attribute(answer, IFLA_MTU, &interface->mtu, sizeof(interface->mtu));
	copy_attribute(answer, IFLA_ADDRESS, &interface->mac, sizeof(interface->mac));
	copy_attribute(answer, IFLA_STATS64, &stats, offsetof(struct rtnl_link_stats64, multicast));
	interface->tx_dropped = stats.tx_dropped;
}

int
vn_interface_read(struct vn_netlink *netlink, const char *name, struct vn_interface *interface)
{
	static struct vn_netlink own;
	alignas(struct nlmsghdr) char buffer[128];
	struct nlmsghdr *request;

	if (!netlink && !own.socket && vn_netlink_connect(&own) < 0)
		return -errno;
	netlink = netlink ?: &own;
	*interface = (struct vn_interface){0};
	snprintf(interface->name, sizeof(interface->name), "%s", name);
	request = vn_netlink_request(netlink, buffer, RTM_GETLINK, 0, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(request, IFLA_IFNAME, interface->name);
	return vn_netlink_ask(netlink, request, read_answer, interface);
}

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
