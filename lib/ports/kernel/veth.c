/* SPDX-License-Identifier: BSD-3-Clause */
#include "veth.h"

#include <libmnl/libmnl.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/rtnetlink.h>
#include <stdalign.h>

#include "ports/interface.h"
#include "util/error.h"

#define REQUEST_SIZE 256
#define CREATE (NLM_F_ACK | NLM_F_CREATE)
#define FILTER_PRIORITY 1

static struct nlmsghdr *
tc_request(struct vn_netlink *netlink, void *buffer, uint16_t type, const char *kind,
	   struct tcmsg where)
{
	struct nlmsghdr *request = vn_netlink_request(netlink, buffer, type, CREATE, sizeof(where));

	*(struct tcmsg *)mnl_nlmsg_get_payload(request) = where;
	mnl_attr_put_strz(request, TCA_KIND, kind);
	return request;
}

/* A packet socket gets its copy of a frame before an ingress filter runs. */
static int
drop_at_ingress(struct vn_netlink *netlink, int index)
{
	static const struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, TC_ACT_SHOT);
	const uint32_t ingress = TC_H_MAKE(TC_H_INGRESS, 0);
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request;
	struct nlattr *options;
	int ret;

	request = tc_request(netlink, buffer, RTM_NEWQDISC, "ingress",
			     (struct tcmsg){.tcm_ifindex = index,
					    .tcm_handle = ingress,
					    .tcm_parent = TC_H_INGRESS});
	ret = vn_netlink_ask(netlink, request, NULL, NULL);
	if (ret < 0)
		return ret;
	request = tc_request(
		netlink, buffer, RTM_NEWTFILTER, "bpf",
		(struct tcmsg){.tcm_ifindex = index,
			       .tcm_handle = 1,
			       .tcm_parent = ingress,
			       .tcm_info = TC_H_MAKE(FILTER_PRIORITY << 16, htons(ETH_P_ALL))});
	options = mnl_attr_nest_start(request, TCA_OPTIONS);
	mnl_attr_put_u16(request, TCA_BPF_OPS_LEN, 1);
	mnl_attr_put(request, TCA_BPF_OPS, sizeof(drop), &drop);
	mnl_attr_put_u32(request, TCA_BPF_FLAGS, TCA_BPF_FLAG_ACT_DIRECT);
	mnl_attr_nest_end(request, options);
	return vn_netlink_ask(netlink, request, NULL, NULL);
}

/* With an address, the host would send the container its own router solicitations. */
static void
forgo_link_local(struct vn_netlink *netlink, const char *name)
{
	alignas(struct nlmsghdr) char buffer[REQUEST_SIZE];
	struct nlmsghdr *request =
		vn_netlink_request(netlink, buffer, RTM_SETLINK, 0, sizeof(struct ifinfomsg));
	struct nlattr *families, *ipv6;

	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	families = mnl_attr_nest_start(request, IFLA_AF_SPEC);
	ipv6 = mnl_attr_nest_start(request, AF_INET6);
	mnl_attr_put_u8(request, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(request, ipv6);
	mnl_attr_nest_end(request, families);
	vn_netlink_ask(netlink, request, NULL, NULL); /* fails on a kernel with no IPv6 */
}

static int
take(struct vn_netlink *netlink, const char *title, const char *name)
{
	const unsigned int flags = IFF_UP | IFF_NOARP;
	struct vn_interface interface;
	int ret = vn_interface_read(netlink, name, &interface);

	/* A slip must not cut the host off from one of its NICs. */
	if (ret == 0 && !interface.is_veth)
		return vn_bad_input("%s: %s is no veth: to use it as it is, drop the 'veth:'",
				    title, name);
	ret = ret ?: drop_at_ingress(netlink, interface.index);
	if (ret < 0)
		return vn_failure("%s: cannot keep its frames from the host: %s; %s", title,
				  strerror(-ret),
				  ret == -EPERM ? "run as root, or with CAP_NET_ADMIN"
						: "load the modules sch_ingress and cls_bpf");
	forgo_link_local(netlink, name);
	ret = vn_link_change(netlink, name,
			     &(struct vn_link_change){.flags = flags, .flags_mask = flags});
	return ret < 0 ? vn_failure("%s: cannot set it up: %s", title, strerror(-ret)) : 0;
}

int
vn_veth_take(const char *title, const char *name)
{
	struct vn_netlink netlink;
	int ret = vn_netlink_connect(&netlink);

	if (ret < 0)
		return vn_failure("%s: cannot open a netlink socket: %s", title, strerror(-ret));
	ret = take(&netlink, title, name);
	vn_netlink_close(&netlink);
	return ret;
}
