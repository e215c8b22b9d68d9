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

#define MAX_UPPERS 1024

/* An interface that stands on ours, at any height. */
struct upper {
	uint32_t index;
	int slot; /* of its virtual router's MAC in state->unicast, or -1 */
	bool has_link_local;
};

struct reader {
	struct vn_kni_state *state;
	uint32_t master; /* a bridge or bond, or 0 */
	unsigned int upper_count;
	struct upper uppers[MAX_UPPERS];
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
	const uint8_t *carrier = link_attribute(answer, IFLA_CARRIER, 1);
	struct vn_kni_state *state = ((struct reader *)context)->state;

	state->index = link->ifi_index;
	state->flags = link->ifi_flags;
	state->up = link->ifi_flags & IFF_UP;
	state->carrier = carrier && *carrier;
	/* tcpdump, a bridge and a macvlan raise these counts, and not the flags. */
	state->promiscuous = link_number(answer, IFLA_PROMISCUITY) > 0;
	state->all_multicast =
		link_number(answer, IFLA_ALLMULTI) > 0 || (link->ifi_flags & IFF_ALLMULTI);
	((struct reader *)context)->master = link_number(answer, IFLA_MASTER);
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

static struct upper *
find_upper(struct reader *reader, uint32_t index)
{
	for (unsigned int i = 0; i < reader->upper_count; i++)
		if (reader->uppers[i].index == index)
			return &reader->uppers[i];
	return NULL;
}

/* Returns its place in the list, or -1 if that is full. */
static int
add_mac(struct vn_kni_macs *macs, const struct rte_ether_addr *mac)
{
	unsigned int slot = 0;

	while (slot < macs->count && !rte_is_same_ether_addr(mac, &macs->mac[slot]))
		slot++;
	if (slot == macs->count && slot < VN_KNI_MAX_MACS)
		macs->mac[macs->count++] = *mac;
	return slot < macs->count ? (int)slot : -1;
}

/* An interface is made, and so listed, after the one that it stands on. */
static void
read_upper(const struct nlmsghdr *answer, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(answer);
	const struct rte_ether_addr *mac = link_attribute(answer, IFLA_ADDRESS, sizeof(*mac));
	const uint32_t index = link->ifi_index, lower = link_number(answer, IFLA_LINK);
	struct reader *reader = context;
	struct vn_kni_state *state = reader->state;
	int slot = -1;

	if (!mac || reader->upper_count == MAX_UPPERS ||
	    link_attribute(answer, IFLA_LINK_NETNSID, 0) ||
	    (index != reader->master && lower != (uint32_t)state->index &&
	     !find_upper(reader, lower)))
		return;
	/* A bridge listens to everything, and so adds no address of its own. */
	if ((link->ifi_flags & IFF_UP) && !rte_is_same_ether_addr(mac, &state->mac))
		slot = add_mac(&state->unicast, mac);
	reader->uppers[reader->upper_count++] =
		(struct upper){index, is_virtual_router(mac) ? slot : -1, false};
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
	struct upper *holder = find_upper(reader, entry->ifa_index);

	if (!bytes)
		bytes = vn_netlink_attribute(answer, sizeof(*entry), IFA_ADDRESS, size);
	if (!bytes || (!ipv6 && entry->ifa_family != AF_INET))
		return;
	memcpy(ip.s6_addr + sizeof(ip) - size, bytes, size);
	if (state->ip_count < VN_KNI_MAX_IPS)
		state->ips[state->ip_count++] = ip;
	if (!holder || holder->slot < 0)
		return;
	if (IN6_IS_ADDR_LINKLOCAL(&ip) && !holder->has_link_local)
		holder->has_link_local = true;
	else
		state->standby[holder->slot] = false;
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
	if (any_virtual || reader->master) {
		request = vn_netlink_request(netlink, buffer, RTM_GETLINK, NLM_F_DUMP,
					     sizeof(struct ifinfomsg));
		ret = vn_netlink_ask(netlink, request, read_upper, reader);
	}
	for (unsigned int i = 0; i < macs->count; i++)
		reader->state->standby[i] = is_virtual_router(&macs->mac[i]);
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
	if (change->carrier)
		mnl_attr_put_u8(request, IFLA_CARRIER, *change->carrier);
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
