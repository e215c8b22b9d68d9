/* SPDX-License-Identifier: BSD-3-Clause */

#include "underlay.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "port/port.h"
#include "ports/interface.h"

#define REQUEST_SIZE 256
#define SHORTEST_GAP (50 * VN_MS)
#define MAX_ANSWERS 1024
#define USABLE (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE)

static struct {
	struct vn_netlink netlink;
	uint64_t looked_at, read_at;
	struct vn_interface interface; /* its index is 0 while there is none */
	unsigned int address_count, answer_count;
	struct in6_addr addresses[VN_KNI_MAX_IPS];

	/* Since the last reading. Tunnels mostly have the same remotes. */
	struct answer {
		struct in6_addr ends[2];
		struct vn_next_hop hop;
	} answers[MAX_ANSWERS];
} underlay;

static int
family_of(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
}

static size_t
size_of(int family)
{
	return family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static struct in6_addr
make_address(int family, const void *bytes)
{
	struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};

	memcpy(address.s6_addr + sizeof(address) - size_of(family), bytes, size_of(family));
	return address;
}

static void
put_address(struct nlmsghdr *request, uint16_t type, const struct in6_addr *address)
{
	const size_t size = size_of(family_of(address));

	mnl_attr_put(request, type, size, address->s6_addr + sizeof(*address) - size);
}

static bool
open_netlink(void)
{
	static const int groups[] = {RTNLGRP_NEIGH, RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE};
	struct vn_netlink *netlink = &underlay.netlink;

	if (vn_netlink_open(netlink) < 0) {
		vn_netlink_close(netlink);
		*netlink = (struct vn_netlink){0};
		return false;
	}
	netlink->socket = netlink->home;
	netlink->namespace_id = -1;
	mnl_socket_setsockopt(netlink->events, NETLINK_LISTEN_ALL_NSID, &(int){0}, sizeof(int));
	for (size_t i = 0; i < RTE_DIM(groups); i++)
		mnl_socket_setsockopt(netlink->events, NETLINK_ADD_MEMBERSHIP, &(int){groups[i]},
				      sizeof(int));
	return true;
}

static void
read_address(const struct nlmsghdr *answer, void *context __rte_unused)
{
	const struct ifaddrmsg *entry = mnl_nlmsg_get_payload(answer);
	const size_t size = size_of(entry->ifa_family);
	const void *bytes =
		vn_netlink_attribute(answer, sizeof(*entry), IFA_LOCAL, size)
			?: vn_netlink_attribute(answer, sizeof(*entry), IFA_ADDRESS, size);

	if (bytes && (int)entry->ifa_index == underlay.interface.index &&
	    !(entry->ifa_flags & IFA_F_TENTATIVE) && underlay.address_count < VN_KNI_MAX_IPS)
		underlay.addresses[underlay.address_count++] =
			make_address(entry->ifa_family, bytes);
}

static void
read_interface(void)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	int ret = -EAGAIN;

	underlay.address_count = underlay.answer_count = underlay.interface.index = 0;
	VN_FOREACH_PORT (port)
		if (port->type->traits.local && port->started)
			vn_interface_read(&underlay.netlink, port->name, &underlay.interface);
	for (int tries = 0; underlay.interface.index && ret == -EAGAIN && tries < 8; tries++) {
		struct nlmsghdr *request =
			vn_netlink_request(&underlay.netlink, buffer, RTM_GETADDR, NLM_F_DUMP,
					   sizeof(struct ifaddrmsg));

		((struct ifaddrmsg *)mnl_nlmsg_get_payload(request))->ifa_index =
			underlay.interface.index;
		underlay.address_count = 0;
		ret = vn_netlink_ask(&underlay.netlink, request, read_address, NULL);
	}
}

static bool
is_current(uint64_t now)
{
	if (now - underlay.looked_at < SHORTEST_GAP)
		return true;
	underlay.looked_at = now;
	return now - underlay.read_at < VN_SECOND &&
	       recv(vn_netlink_event_fd(&underlay.netlink), NULL, 0, MSG_DONTWAIT) < 0 &&
	       errno == EAGAIN;
}

uint64_t
vn_underlay_refresh(void)
{
	const uint64_t now = vn_now();

	if (!underlay.netlink.socket && !open_netlink())
		return 0;
	if (underlay.interface.index && is_current(now))
		return underlay.read_at;
	vn_netlink_clear_events(&underlay.netlink);
	read_interface();
	return underlay.read_at = now;
}

const char *
vn_underlay_name(void)
{
	return underlay.interface.index ? underlay.interface.name : NULL;
}

struct rte_ether_addr
vn_underlay_mac(void)
{
	return underlay.interface.mac;
}

bool
vn_underlay_has(const struct in6_addr *address)
{
	for (unsigned int i = 0; i < underlay.address_count; i++)
		if (IN6_ARE_ADDR_EQUAL(address, &underlay.addresses[i]))
			return true;
	return false;
}

struct route {
	struct in6_addr neighbour;
	struct vn_next_hop hop;
	uint16_t state; /* the neighbour's */
};

static void
read_route(const struct nlmsghdr *answer, void *context)
{
	const struct rtmsg *entry = mnl_nlmsg_get_payload(answer);
	const int *index = vn_netlink_attribute(answer, sizeof(*entry), RTA_OIF, sizeof(*index));
	const void *gateway = vn_netlink_attribute(answer, sizeof(*entry), RTA_GATEWAY,
						   size_of(entry->rtm_family));
	const struct rtvia *via = vn_netlink_attribute(answer, sizeof(*entry), RTA_VIA,
						       sizeof(*via) + size_of(AF_INET6));
	const void *metrics = vn_netlink_attribute(answer, sizeof(*entry), RTA_METRICS, 0);
	struct route *route = context;
	const struct nlattr *metric;

	route->hop.reach =
		entry->rtm_type == RTN_UNICAST && index && *index == underlay.interface.index
			? VN_NO_NEIGHBOUR
			: VN_ROUTED_ELSEWHERE;
	if (gateway || via)
		route->neighbour = via ? make_address(AF_INET6, via->rtvia_addr)
				       : make_address(entry->rtm_family, gateway);
	if (!metrics)
		return;
	mnl_attr_for_each_nested (metric, (const struct nlattr *)metrics - 1)
		if (mnl_attr_get_type(metric) == RTAX_MTU)
			route->hop.mtu = RTE_MIN(route->hop.mtu, mnl_attr_get_u32(metric));
}

static void
read_neighbour(const struct nlmsghdr *answer, void *context)
{
	const struct ndmsg *entry = mnl_nlmsg_get_payload(answer);
	const struct rte_ether_addr *mac =
		vn_netlink_attribute(answer, sizeof(*entry), NDA_LLADDR, sizeof(*mac));
	struct route *route = context;

	route->state = entry->ndm_state;
	if (mac && (entry->ndm_state & USABLE)) {
		route->hop.reach = VN_REACHABLE;
		route->hop.mac = *mac;
	}
}

static void
ask_neighbour(struct route *route, uint16_t type)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	const bool uses = type == RTM_NEWNEIGH;
	struct nlmsghdr *request =
		vn_netlink_request(&underlay.netlink, buffer, type,
				   uses ? NLM_F_CREATE | NLM_F_ACK : 0, sizeof(struct ndmsg));

	*(struct ndmsg *)mnl_nlmsg_get_payload(request) =
		(struct ndmsg){.ndm_family = family_of(&route->neighbour),
			       .ndm_ifindex = underlay.interface.index,
			       .ndm_flags = uses ? NTF_USE : 0};
	put_address(request, NDA_DST, &route->neighbour);
	vn_netlink_ask(&underlay.netlink, request, read_neighbour, route);
}

/* An uplink that is a kernel interface keeps its own MTU, whatever the switch's is. */
static uint32_t
largest_mtu(void)
{
	uint32_t largest = 0;

	VN_FOREACH_PORT (port)
		if (port->in_underlay && port->started && !port->type->traits.logical &&
		    !vn_port_waits(port))
			largest = RTE_MAX(largest, port->mtu);
	return RTE_MIN(largest ?: UINT32_MAX, underlay.interface.mtu);
}

static struct vn_next_hop
ask_kernel(const struct in6_addr *local, const struct in6_addr *remote)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request = vn_netlink_request(&underlay.netlink, buffer, RTM_GETROUTE, 0,
						      sizeof(struct rtmsg));
	struct route route = {*remote, {.reach = VN_NO_ROUTE, .mtu = largest_mtu()}, NUD_NONE};
	const int family = family_of(remote);

	*(struct rtmsg *)mnl_nlmsg_get_payload(request) =
		(struct rtmsg){.rtm_family = family,
			       .rtm_dst_len = 8 * size_of(family),
			       .rtm_src_len = 8 * size_of(family)};
	put_address(request, RTA_DST, remote);
	put_address(request, RTA_SRC, local);
	vn_netlink_ask(&underlay.netlink, request, read_route, &route);
	if (route.hop.reach != VN_NO_NEIGHBOUR)
		return route.hop;
	ask_neighbour(&route, RTM_GETNEIGH);
	if (route.state == NUD_NONE || (route.state & (NUD_STALE | NUD_FAILED)))
		ask_neighbour(&route, RTM_NEWNEIGH);
	return route.hop;
}

struct vn_next_hop
vn_underlay_resolve(const struct in6_addr *local, const struct in6_addr *remote)
{
	struct answer wanted = {.ends = {*local, *remote}};

	for (unsigned int i = 0; i < underlay.answer_count; i++)
		if (memcmp(underlay.answers[i].ends, wanted.ends, sizeof(wanted.ends)) == 0)
			return underlay.answers[i].hop;
	wanted.hop = ask_kernel(local, remote);
	if (underlay.answer_count < MAX_ANSWERS)
		underlay.answers[underlay.answer_count++] = wanted;
	return wanted.hop;
}
