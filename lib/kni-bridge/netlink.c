/* SPDX-License-Identifier: BSD-3-Clause */
#include "netlink.h"

#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend.h"

static struct mnl_socket *
open_socket(unsigned int groups)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);

	if (socket && mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID) < 0) {
		mnl_socket_close(socket);
		return NULL;
	}
	/* Only then does the kernel heed the filters of a dump. */
	if (socket)
		mnl_socket_setsockopt(socket, NETLINK_GET_STRICT_CHK, &(int){1}, sizeof(int));
	return socket;
}

int
vn_netlink_open(struct vn_netlink *netlink)
{
	struct stat status;

	netlink->home = open_socket(0);
	netlink->events = open_socket(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR);
	if (!netlink->home || !netlink->events || stat(VN_OWN_NAMESPACE, &status) < 0)
		return -errno;
	netlink->home_namespace = status.st_ino;
	/* This needs CAP_NET_BROADCAST. Without it, a moved interface is only polled. */
	mnl_socket_setsockopt(netlink->events, NETLINK_LISTEN_ALL_NSID, &(int){1}, sizeof(int));
	return 0;
}

int
vn_netlink_connect(struct vn_netlink *netlink)
{
	*netlink = (struct vn_netlink){.home = open_socket(0), .namespace_id = -1};
	netlink->socket = netlink->home;
	return netlink->home ? 0 : -errno;
}

void
vn_netlink_close(struct vn_netlink *netlink)
{
	if (netlink->home)
		mnl_socket_close(netlink->home);
	if (netlink->events)
		mnl_socket_close(netlink->events);
}

int
vn_netlink_event_fd(const struct vn_netlink *netlink)
{
	return mnl_socket_get_fd(netlink->events);
}

/* An event only says when to look. */
void
vn_netlink_clear_events(const struct vn_netlink *netlink)
{
	for (int i = 0; i < 1024; i++)
		if (recv(vn_netlink_event_fd(netlink), NULL, 0, MSG_DONTWAIT) < 0 &&
		    errno != ENOBUFS)
			break;
}

struct nlmsghdr *
vn_netlink_request(const struct vn_netlink *netlink, void *buffer, uint16_t type, uint16_t flags,
		   size_t size)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | (flags ? flags : NLM_F_ACK);
	mnl_nlmsg_put_extra_header(request, size);
	if (netlink->namespace_id >= 0)
		mnl_attr_put_u32(request,
				 type == RTM_GETADDR ? IFA_TARGET_NETNSID : IFLA_TARGET_NETNSID,
				 netlink->namespace_id);
	return request;
}

/* This reads to the end whatever happens, since a socket can run only one dump at a time. */
int
vn_netlink_ask(struct vn_netlink *netlink, struct nlmsghdr *request,
	       void (*handle)(const struct nlmsghdr *answer, void *context), void *context)
{
	alignas(struct nlmsghdr) char buffer[32768];
	bool changed_meanwhile = false;

	request->nlmsg_seq = ++netlink->sequence;
	if (mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		return -errno;
	for (;;) {
		int len = (int)mnl_socket_recvfrom(netlink->socket, buffer, sizeof(buffer));
		const struct nlmsghdr *answer = (const void *)buffer;

		if (len < 0 && errno != EINTR)
			return -errno;
		for (; mnl_nlmsg_ok(answer, len); answer = mnl_nlmsg_next(answer, &len)) {
			if (answer->nlmsg_seq != request->nlmsg_seq)
				continue;
			changed_meanwhile |= answer->nlmsg_flags & NLM_F_DUMP_INTR;
			if (answer->nlmsg_type == NLMSG_ERROR || answer->nlmsg_type == NLMSG_DONE)
				return changed_meanwhile
					       ? -EAGAIN
					       : *(const int *)mnl_nlmsg_get_payload(answer);
			if (handle)
				handle(answer, context);
		}
	}
}

const void *
vn_netlink_attribute(const struct nlmsghdr *answer, size_t header_size, uint16_t type, size_t size)
{
	const struct nlattr *attribute;

	mnl_attr_for_each (attribute, answer, header_size)
		if (mnl_attr_get_type(attribute) == type &&
		    mnl_attr_get_payload_len(attribute) >= size)
			return mnl_attr_get_payload(attribute);
	return NULL;
}

static void
read_namespace_id(const struct nlmsghdr *answer, void *context)
{
	const int32_t *id =
		vn_netlink_attribute(answer, sizeof(struct rtgenmsg), NETNSA_NSID, sizeof(*id));

	if (id)
		*(int32_t *)context = *id;
}

/* A namespace with an ID also sends us its events. */
static int
find_namespace_id(struct vn_netlink *netlink, int namespace, int32_t *id)
{
	alignas(struct nlmsghdr) char buffer[64];
	struct nlmsghdr *request;

	request = vn_netlink_request(netlink, buffer, RTM_NEWNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(request, NETNSA_FD, namespace);
	mnl_attr_put_u32(request, NETNSA_NSID, NETNSA_NSID_NOT_ASSIGNED);
	vn_netlink_ask(netlink, request, NULL, NULL); /* fails if it has one */

	request = vn_netlink_request(netlink, buffer, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(request, NETNSA_FD, namespace);
	*id = -1;
	return vn_netlink_ask(netlink, request, read_namespace_id, id) < 0 || *id < 0 ? -EPERM : 0;
}

static struct mnl_socket *
open_socket_in(int namespace)
{
	int own = open(VN_OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	struct mnl_socket *socket = NULL;

	/* The first call proves that there is a way back. */
	if (own >= 0 && setns(own, CLONE_NEWNET) == 0 && setns(namespace, CLONE_NEWNET) == 0) {
		socket = open_socket(0);
		setns(own, CLONE_NEWNET);
	}
	if (own >= 0)
		close(own);
	return socket;
}

int
vn_netlink_visit(struct vn_netlink *netlink, int namespace)
{
	struct mnl_socket *there;
	struct stat status;
	int32_t id;
	int ret;

	netlink->socket = netlink->home;
	netlink->namespace_id = -1;
	if (fstat(namespace, &status) < 0)
		return -errno;
	if (status.st_ino == netlink->home_namespace)
		return 0;
	ret = find_namespace_id(netlink, namespace, &id);
	there = open_socket_in(namespace);
	if (!there) {
		netlink->namespace_id = id;
		return ret;
	}
	netlink->socket = there;
	return 0;
}

void
vn_netlink_leave(struct vn_netlink *netlink)
{
	if (netlink->socket && netlink->socket != netlink->home)
		mnl_socket_close(netlink->socket);
	netlink->socket = NULL;
}
