/* SPDX-License-Identifier: BSD-3-Clause */

/* An interface's settings and addresses, as the kernel has them. */
#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <stdalign.h>
#include <sys/ioctl.h>

#include "netlink.h"

#define REQUEST_SIZE 256

struct reader {
	struct vn_kni_state *state;
	struct {
		int index;
		bool has_link_local;
	} holder[VN_KNI_MAX_MACS]; /* of each virtual MAC in state->unicast */
};

static const void *
link_attribute(const struct nlmsghdr *answer, uint16_t type, size_t size)
{
	return vn_netlink_attribute(answer, sizeof(struct ifinfomsg), type, size);
}

static uint32_t
link_number(const struct nlmsghdr *answer, uint16_t type)
{
	const uint32_t *number = link_attribute(answer, type, sizeof(*number));

	return number ? *number : 0;
}

static void
read_settings(const struct nlmsghdr *answer, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(answer);
	const size_t dropped = offsetof(struct rtnl_link_stats64, tx_dropped);
	const char *stats = link_attribute(answer, IFLA_STATS64, dropped + sizeof(uint64_t));
	const void *mac = link_attribute(answer, IFLA_ADDRESS, RTE_ETHER_ADDR_LEN);
	struct vn_kni_state *state = ((struct reader *)context)->state;

	state->index = link->ifi_index;
	state->flags = link->ifi_flags;
	state->up = link->ifi_flags & IFF_UP;
	/* tcpdump, a bridge and a macvlan raise these counts, and not the flags. */
	state->promiscuous = link_number(answer, IFLA_PROMISCUITY) > 0;
	state->all_multicast =
		link_number(answer, IFLA_ALLMULTI) > 0 || (link->ifi_flags & IFF_ALLMULTI);
	state->mtu = link_number(answer, IFLA_MTU);
	if (mac)
		memcpy(&state->mac, mac, sizeof(state->mac));
	if (stats)
		memcpy(&state->tx_dropped, stats + dropped, sizeof(state->tx_dropped));
}

/* What the interface listens to shows as its own entries in the forwarding database. */
static void
read_mac(const struct nlmsghdr *answer, void *context)
{
	const struct ndmsg *entry = mnl_nlmsg_get_payload(answer);
	const struct rte_ether_addr *mac =
		vn_netlink_attribute(answer, sizeof(*entry), NDA_LLADDR, sizeof(*mac));
	struct vn_kni_state *state = ((struct reader *)context)->state;

	if (!mac || entry->ndm_ifindex != state->index || !(entry->ndm_flags & NTF_SELF))
		return;

	const bool group = rte_is_multicast_ether_addr(mac);
	struct vn_kni_macs *list = group ? &state->multicast : &state->unicast;

	if (list->count < VN_KNI_MAX_MACS)
		list->mac[list->count++] = *mac;
	else if (group)
		state->multicast_unknown = true;
	else
		state->promiscuous = true;
}

/* RFC 5798, section 7.3. */
static bool
is_virtual_router(const struct rte_ether_addr *mac)
{
	return memcmp(mac, "\x00\x00\x5e\x00\x01", 5) == 0 ||
	       memcmp(mac, "\x00\x00\x5e\x00\x02", 5) == 0;
}

static void
read_holder(const struct nlmsghdr *answer, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(answer);
	const struct rte_ether_addr *mac = link_attribute(answer, IFLA_ADDRESS, sizeof(*mac));
	struct reader *reader = context;
	struct vn_kni_state *state = reader->state;

	if (!mac || !is_virtual_router(mac) ||
	    link_number(answer, IFLA_LINK) != (uint32_t)state->index)
		return;
	for (unsigned int i = 0; i < state->unicast.count; i++) {
		if (rte_is_same_ether_addr(mac, &state->unicast.mac[i])) {
			reader->holder[i].index = link->ifi_index;
			state->standby[i] = true;
		}
	}
}

/* A backup's virtual interface is up too. It has one link-local address at most, and no other. */
static void
read_ip(const struct nlmsghdr *answer, void *context)
{
	const struct ifaddrmsg *entry = mnl_nlmsg_get_payload(answer);
	const bool ipv6 = entry->ifa_family == AF_INET6;
	const size_t size = ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	const void *bytes = vn_netlink_attribute(answer, sizeof(*entry), IFA_LOCAL, size);
	struct in6_addr ip = {.s6_addr = {[10] = 0xff, 0xff}};
	struct reader *reader = context;
	struct vn_kni_state *state = reader->state;

	if (!bytes)
		bytes = vn_netlink_attribute(answer, sizeof(*entry), IFA_ADDRESS, size);
	if (!bytes || (!ipv6 && entry->ifa_family != AF_INET))
		return;
	memcpy(ip.s6_addr + sizeof(ip) - size, bytes, size);
	if (state->ip_count < VN_KNI_MAX_IPS)
		state->ips[state->ip_count++] = ip;
	for (unsigned int i = 0; i < state->unicast.count; i++) {
		if (reader->holder[i].index != (int)entry->ifa_index)
			continue;
		if (IN6_IS_ADDR_LINKLOCAL(&ip) && !reader->holder[i].has_link_local)
			reader->holder[i].has_link_local = true;
		else
			state->standby[i] = false;
	}
}

static int
read_macs(struct vn_netlink *netlink, struct reader *reader)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request =
		vn_netlink_request(netlink, buffer, RTM_GETNEIGH, NLM_F_DUMP, sizeof(struct ndmsg));

	*(struct ndmsg *)mnl_nlmsg_get_payload(request) =
		(struct ndmsg){.ndm_family = AF_BRIDGE, .ndm_ifindex = reader->state->index};
	return vn_netlink_ask(netlink, request, read_mac, reader);
}

static int
read_ips(struct vn_netlink *netlink, struct reader *reader)
{
	const struct vn_kni_macs *macs = &reader->state->unicast;
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request;
	bool any_virtual = false;
	int ret = 0;

	for (unsigned int i = 0; i < macs->count; i++)
		any_virtual |= is_virtual_router(&macs->mac[i]);
	if (any_virtual) {
		request = vn_netlink_request(netlink, buffer, RTM_GETLINK, NLM_F_DUMP,
					     sizeof(struct ifinfomsg));
		ret = vn_netlink_ask(netlink, request, read_holder, reader);
	}
	request = vn_netlink_request(netlink, buffer, RTM_GETADDR, NLM_F_DUMP,
				     sizeof(struct ifaddrmsg));
	return ret < 0 ? ret : vn_netlink_ask(netlink, request, read_ip, reader);
}

int
vn_link_read(struct vn_netlink *netlink, struct vn_kni_state *state, bool for_punting)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request =
		vn_netlink_request(netlink, buffer, RTM_GETLINK, 0, sizeof(struct ifinfomsg));
	struct reader reader = {.state = state};
	int ret;

	mnl_attr_put_strz(request, IFLA_IFNAME, state->name);
	ret = vn_netlink_ask(netlink, request, read_settings, &reader);
	if (netlink->namespace_id >= 0)
		state->multicast_unknown = true;
	else if (ret == 0)
		ret = read_macs(netlink, &reader);
	return ret == 0 && for_punting ? read_ips(netlink, &reader) : ret;
}

int
vn_link_change(struct vn_netlink *netlink, const char *name, const struct vn_link_change *change)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request =
		vn_netlink_request(netlink, buffer, RTM_SETLINK, 0, sizeof(struct ifinfomsg));

	/* Here a namespace's ID would say where to move an interface of our own namespace. */
	if (netlink->namespace_id >= 0)
		return -EPERM;
	*(struct ifinfomsg *)mnl_nlmsg_get_payload(request) =
		(struct ifinfomsg){.ifi_flags = change->flags, .ifi_change = change->flags_mask};
	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	if (change->mtu)
		mnl_attr_put_u32(request, IFLA_MTU, change->mtu);
	if (change->queue_length)
		mnl_attr_put_u32(request, IFLA_TXQLEN, change->queue_length);
	if (change->mac)
		mnl_attr_put(request, IFLA_ADDRESS, sizeof(*change->mac), change->mac);
	return vn_netlink_ask(netlink, request, NULL, NULL);
}

int
vn_link_show_speed(const struct vn_netlink *netlink, const char *name, uint32_t mbps)
{
	struct ethtool_cmd settings = {
		.cmd = ETHTOOL_SSET, .duplex = DUPLEX_FULL, .port = PORT_OTHER};
	struct ifreq request = {.ifr_data = (char *)&settings};

	if (netlink->namespace_id >= 0)
		return -EPERM;
	ethtool_cmd_speed_set(&settings, mbps ? mbps : (uint32_t)SPEED_UNKNOWN);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	return ioctl(mnl_socket_get_fd(netlink->socket), SIOCETHTOOL, &request) < 0 ? -errno : 0;
}
