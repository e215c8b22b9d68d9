/* SPDX-License-Identifier: BSD-3-Clause */
#include "addresses.h"

#include <arpa/inet.h>
#include <jansson.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "util/text.h"
#include "vecring/core/config.h"

#define MAX_OTHERS 512 /* bytes of attributes */
#define REQUEST_SIZE (256 + MAX_OTHERS)

/* What a dump is read into. */
struct reader {
	int index;
	json_t *list;
};

int
vn_addresses_open(struct vn_addresses *addresses, const struct vn_port *port)
{
	struct vn_netlink *netlink = &addresses->netlink;
	const int ret = vn_netlink_open(netlink);

	if (ret < 0)
		return vn_failure("%s: cannot open a netlink socket: %s", port->name,
				  strerror(-ret));
	mnl_socket_setsockopt(netlink->events, NETLINK_ADD_MEMBERSHIP, &(int){RTNLGRP_IPV4_ROUTE},
			      sizeof(int));
	mnl_socket_setsockopt(netlink->events, NETLINK_ADD_MEMBERSHIP, &(int){RTNLGRP_IPV6_ROUTE},
			      sizeof(int));
	netlink->socket = netlink->home;
	netlink->namespace_id = -1;
	addresses->port = port;
	addresses->index = (int)if_nametoindex(port->name);
	return 0;
}

void
vn_addresses_close(struct vn_addresses *addresses)
{
	vn_netlink_close(&addresses->netlink);
}

static uint32_t
route_number(const struct nlmsghdr *message, uint16_t type)
{
	const uint32_t *number =
		vn_netlink_attribute(message, sizeof(struct rtmsg), type, sizeof(*number));

	return number ? *number : 0;
}

static bool
is_static_route(const struct nlmsghdr *message, int index)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);

	return (route->rtm_protocol == RTPROT_BOOT || route->rtm_protocol == RTPROT_STATIC) &&
	       route->rtm_type == RTN_UNICAST && route_number(message, RTA_OIF) == (uint32_t)index;
}

static bool
concerns(const struct nlmsghdr *event, int index)
{
	const void *body = mnl_nlmsg_get_payload(event);

	if (event->nlmsg_type == RTM_NEWROUTE || event->nlmsg_type == RTM_DELROUTE)
		return is_static_route(event, index);
	if (event->nlmsg_type == RTM_NEWADDR || event->nlmsg_type == RTM_DELADDR)
		return ((const struct ifaddrmsg *)body)->ifa_index == (uint32_t)index;
	return ((const struct ifinfomsg *)body)->ifi_index == index;
}

bool
vn_addresses_changed(const struct vn_addresses *addresses)
{
	alignas(struct nlmsghdr) char buffer[8192];
	bool changed = false;

	for (int i = 0; i < 1024; i++) {
		int len = (int)recv(vn_netlink_event_fd(&addresses->netlink), buffer,
				    sizeof(buffer), MSG_DONTWAIT);

		if (len < 0 && errno != ENOBUFS)
			break;
		changed |= len < 0;
		for (const struct nlmsghdr *event = (const void *)buffer; mnl_nlmsg_ok(event, len);
		     event = mnl_nlmsg_next(event, &len))
			changed |= concerns(event, addresses->index);
	}
	return changed;
}

static size_t
size_of(int family)
{
	return family == AF_INET6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
}

/* With "/PREFIX" unless that is negative. NULL for no bytes. */
static json_t *
ip_text(int family, const void *bytes, int prefix)
{
	char text[INET6_ADDRSTRLEN];

	if (!bytes || !inet_ntop(family, bytes, text, sizeof(text)))
		return NULL;
	return prefix < 0 ? json_string(text) : json_sprintf("%s/%d", text, prefix);
}

/* The attributes of these types as they are, in hexadecimal; or NULL if it has none. */
static json_t *
read_others(const struct nlmsghdr *answer, size_t header_size, uint64_t types)
{
	const struct nlattr *attribute;
	char text[2 * MAX_OTHERS + 1];
	size_t len = 0;

	mnl_attr_for_each (attribute, answer, header_size) {
		const size_t size = MNL_ALIGN(attribute->nla_len);

		if (mnl_attr_get_type(attribute) >= 64 ||
		    !(types >> mnl_attr_get_type(attribute) & 1) || len / 2 + size > MAX_OTHERS)
			continue;
		for (size_t i = 0; i < size; i++)
			len += sprintf(text + len, "%02x",
				       i < attribute->nla_len ? ((const uint8_t *)attribute)[i]
							      : 0);
	}
	return len > 0 ? json_string(text) : NULL;
}

static void
read_address(const struct nlmsghdr *answer, void *context)
{
	const struct ifaddrmsg *entry = mnl_nlmsg_get_payload(answer);
	const struct reader *reader = context;
	const int family = entry->ifa_family;
	const void *local =
		vn_netlink_attribute(answer, sizeof(*entry), IFA_LOCAL, size_of(family));
	const void *remote =
		vn_netlink_attribute(answer, sizeof(*entry), IFA_ADDRESS, size_of(family));
	const void *broadcast =
		vn_netlink_attribute(answer, sizeof(*entry), IFA_BROADCAST, size_of(family));
	const uint32_t *flags =
		vn_netlink_attribute(answer, sizeof(*entry), IFA_FLAGS, sizeof(*flags));
	const uint8_t *bytes = local ?: remote;

	if (entry->ifa_index != (uint32_t)reader->index || !(entry->ifa_flags & IFA_F_PERMANENT) ||
	    !bytes)
		return;
	/* The kernel makes its own link-local address again, from the MAC or from a secret. */
	if (family == AF_INET6 && entry->ifa_scope == RT_SCOPE_LINK &&
	    (memcmp(bytes + 11, "\xff\xfe", 2) == 0 || (flags && (*flags & IFA_F_STABLE_PRIVACY))))
		return;
	if (remote && memcmp(bytes, remote, size_of(family)) == 0)
		remote = NULL;
	json_array_append_new(reader->list,
			      json_pack("{s:o*, s:o, s:o*, s:o*, s:i, s:i}", "others",
					read_others(answer, sizeof(*entry),
						    1 << IFA_LABEL | 1 << IFA_RT_PRIORITY),
					"address", ip_text(family, bytes, entry->ifa_prefixlen),
					"peer", ip_text(family, remote, -1), "broadcast",
					ip_text(family, broadcast, -1), "scope", entry->ifa_scope,
					"flags",
					flags ? *flags & (IFA_F_NODAD | IFA_F_NOPREFIXROUTE) : 0));
}

static json_t *
route_ip(const struct nlmsghdr *answer, uint16_t type)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(answer);

	return ip_text(
		route->rtm_family,
		vn_netlink_attribute(answer, sizeof(*route), type, size_of(route->rtm_family)), -1);
}

static void
read_route(const struct nlmsghdr *answer, void *context)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(answer);
	const void *to =
		vn_netlink_attribute(answer, sizeof(*route), RTA_DST, size_of(route->rtm_family));
	const struct reader *reader = context;

	const uint64_t others = 1 << RTA_SRC | 1 << RTA_METRICS | 1 << RTA_FLOW | 1 << RTA_VIA |
				1 << RTA_PREF | 1 << RTA_ENCAP_TYPE | 1 << RTA_ENCAP;

	if (!is_static_route(answer, reader->index))
		return;
	json_array_append_new(
		reader->list,
		json_pack("{s:o*, s:i, s:i, s:o, s:o*, s:o*, s:I, s:I, s:i, s:i, s:b}", "others",
			  read_others(answer, sizeof(*route), others), "source_length",
			  route->rtm_src_len, "tos", route->rtm_tos, "to",
			  ip_text(route->rtm_family, to ?: &in6addr_any, route->rtm_dst_len), "via",
			  route_ip(answer, RTA_GATEWAY), "source", route_ip(answer, RTA_PREFSRC),
			  "metric", (json_int_t)route_number(answer, RTA_PRIORITY), "table",
			  (json_int_t)route_number(answer, RTA_TABLE), "scope", route->rtm_scope,
			  "protocol", route->rtm_protocol, "onlink",
			  route->rtm_flags & RTNH_F_ONLINK));
}

/* Both headers start with the family. */
static int
dump(struct vn_addresses *addresses, uint16_t type, uint8_t family, json_t *list)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	const bool routes = type == RTM_GETROUTE;
	struct nlmsghdr *request =
		vn_netlink_request(&addresses->netlink, buffer, type, NLM_F_DUMP,
				   routes ? sizeof(struct rtmsg) : sizeof(struct ifaddrmsg));

	*(uint8_t *)mnl_nlmsg_get_payload(request) = family;
	if (routes)
		mnl_attr_put_u32(request, RTA_OIF, addresses->index);
	return vn_netlink_ask(&addresses->netlink, request, routes ? read_route : read_address,
			      &(struct reader){addresses->index, list});
}

static json_t *
mac_text(const struct rte_ether_addr *mac)
{
	return json_sprintf(VN_MAC_FORMAT, VN_MAC_BYTES(mac->addr_bytes));
}

static json_t *
default_mtu(void)
{
	return json_integer(vn_port_policy.mtu ?: RTE_ETHER_MTU);
}

/* It takes both values. The first is kept too, so that a later change to the options can win. */
static json_t *
change_of(json_t *was, json_t *now)
{
	json_t *change =
		json_equal(was, now) ? NULL : json_pack("{s:O, s:O}", "was", was, "now", now);

	json_decref(was);
	json_decref(now);
	return change;
}

/* It takes "value". Returns what that was changed to, or NULL. */
static const json_t *
changed_from(const json_t *change, json_t *value)
{
	const bool stands = json_equal(json_object_get(change, "was"), value);

	json_decref(value);
	return stands ? json_object_get(change, "now") : NULL;
}

json_t *
vn_addresses_read(struct vn_addresses *addresses)
{
	struct vn_kni_state state = {0};
	json_t *own, *routes, *object;
	int ret = 0;

	if (!if_indextoname(addresses->index, state.name) ||
	    vn_link_read(&addresses->netlink, &state, false) < 0)
		return NULL;
	object = json_pack("{s:b, s:o*, s:o*, s:o, s:o}", "up", state.up, "mac",
			   change_of(mac_text(&addresses->port->mac), mac_text(&state.mac)), "mtu",
			   change_of(default_mtu(), json_integer(state.mtu)), "addresses",
			   own = json_array(), "routes", routes = json_array());
	for (int ipv6 = 0; object && ret == 0 && ipv6 < 2; ipv6++)
		ret = dump(addresses, RTM_GETADDR, ipv6 ? AF_INET6 : AF_INET, own)
			      ?: dump(addresses, RTM_GETROUTE, ipv6 ? AF_INET6 : AF_INET, routes);
	if (ret == 0)
		return object;
	json_decref(object);
	return NULL;
}

static const char *
text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static uint32_t
number_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Add an attribute, unless the text is no address. */
static struct vn_prefix
put_ip(struct nlmsghdr *request, uint16_t type, const char *text)
{
	struct vn_prefix prefix = {0};

	if (vn_scan_prefix(text, &prefix))
		mnl_attr_put(request, type, size_of(prefix.family), prefix.bytes);
	return prefix;
}

static void
put_others(struct nlmsghdr *request, const char *text)
{
	const size_t size =
		RTE_ALIGN_FLOOR(RTE_MIN(strlen(text) / 2, (size_t)MAX_OTHERS), MNL_ALIGNTO);
	uint8_t *to = mnl_nlmsg_put_extra_header(request, size);

	for (size_t i = 0; i < size; i++)
		to[i] = strtoul((const char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
}

static int
add_address(struct vn_addresses *addresses, const json_t *saved)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request =
		vn_netlink_request(&addresses->netlink, buffer, RTM_NEWADDR,
				   NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL, sizeof(struct ifaddrmsg));
	const struct vn_prefix own = put_ip(request, IFA_LOCAL, text_at(saved, "address"));

	put_others(request, text_at(saved, "others"));
	put_ip(request, IFA_ADDRESS, text_at(saved, "peer"));
	put_ip(request, IFA_BROADCAST, text_at(saved, "broadcast"));
	/* It was this host's a moment ago, and checking that again would take seconds. */
	mnl_attr_put_u32(request, IFA_FLAGS,
			 number_at(saved, "flags") | (own.family == AF_INET6 ? IFA_F_NODAD : 0));
	*(struct ifaddrmsg *)mnl_nlmsg_get_payload(request) =
		(struct ifaddrmsg){.ifa_family = own.family,
				   .ifa_prefixlen = own.len,
				   .ifa_scope = number_at(saved, "scope"),
				   .ifa_index = addresses->index};
	return vn_netlink_ask(&addresses->netlink, request, NULL, NULL);
}

static int
add_route(struct vn_addresses *addresses, const json_t *saved)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request =
		vn_netlink_request(&addresses->netlink, buffer, RTM_NEWROUTE,
				   NLM_F_ACK | NLM_F_CREATE | NLM_F_APPEND, sizeof(struct rtmsg));
	const struct vn_prefix to = put_ip(request, RTA_DST, text_at(saved, "to"));

	put_others(request, text_at(saved, "others"));
	put_ip(request, RTA_GATEWAY, text_at(saved, "via"));
	put_ip(request, RTA_PREFSRC, text_at(saved, "source"));
	mnl_attr_put_u32(request, RTA_OIF, addresses->index);
	mnl_attr_put_u32(request, RTA_PRIORITY, number_at(saved, "metric"));
	mnl_attr_put_u32(request, RTA_TABLE, number_at(saved, "table"));
	*(struct rtmsg *)mnl_nlmsg_get_payload(request) = (struct rtmsg){
		.rtm_family = to.family,
		.rtm_dst_len = to.len,
		.rtm_src_len = number_at(saved, "source_length"),
		.rtm_tos = number_at(saved, "tos"),
		.rtm_protocol = number_at(saved, "protocol"),
		.rtm_scope = number_at(saved, "scope"),
		.rtm_type = RTN_UNICAST,
		.rtm_flags = json_is_true(json_object_get(saved, "onlink")) ? RTNH_F_ONLINK : 0};
	return vn_netlink_ask(&addresses->netlink, request, NULL, NULL);
}

static void
complain(const struct vn_addresses *addresses, int error, const char *what, const char *which)
{
	if (error < 0 && error != -EEXIST)
		vn_log("%s: cannot give it back %s%s: %s", addresses->port->title, what, which,
		       strerror(-error));
}

static int
restore_link(struct vn_addresses *addresses, const json_t *saved)
{
	const json_t *mac =
		changed_from(json_object_get(saved, "mac"), mac_text(&addresses->port->mac));
	struct rte_ether_addr own;
	const struct vn_link_change change = {
		.flags = IFF_UP * json_is_true(json_object_get(saved, "up")),
		.flags_mask = IFF_UP * json_is_true(json_object_get(saved, "up")),
		.mtu = json_integer_value(
			changed_from(json_object_get(saved, "mtu"), default_mtu())),
		.mac = vecring_parse_unicast_mac(json_string_value(mac) ?: "", own.addr_bytes)
			       ? &own
			       : NULL,
	};

	return vn_link_change(&addresses->netlink, addresses->port->name, &change);
}

void
vn_addresses_restore(struct vn_addresses *addresses, const json_t *saved)
{
	const json_t *each;
	size_t i;

	complain(addresses, restore_link(addresses, saved), "its settings", "");
	json_array_foreach (json_object_get(saved, "addresses"), i, each)
		complain(addresses, add_address(addresses, each), "the address ",
			 text_at(each, "address"));
	/* A gateway may be reached by a route that comes later, so each has two tries. */
	json_array_foreach (json_object_get(saved, "routes"), i, each)
		add_route(addresses, each);
	json_array_foreach (json_object_get(saved, "routes"), i, each)
		complain(addresses, add_route(addresses, each), "the route to ",
			 text_at(each, "to"));
}
