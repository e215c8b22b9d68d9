/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * tap:IFNAME, a kernel interface for an ordinary container. A switch leaves it in place when it
 * stops, with its addresses, and takes it up again at the next start.
 */
#include <jansson.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "packet/vnet.h"
#include "ports/intake.h"
#include "ports/keys.h"
#include "ports/types.h"
#include "tap_device.h"
#include "util/default_mac.h"
#include "util/interface_name.h"

#define PREFIX "tap:"
#define MOST_BAD_READS 1024

struct settings {
	char namespace[VN_MAX_PORT_NAME - IFNAMSIZ - sizeof(PREFIX)]; /* a path, or "" */
	struct rte_ether_addr mac;                                    /* or zeros */
	uint64_t mtu;                                                 /* or 0 */
};

struct tap {
	struct vn_intake intake;
	struct vn_tap_device device;
	struct vn_interface interface; /* as last read */
	struct settings applied;
	_Atomic uint64_t missed;
	struct writer {
		int fd;
		struct vn_queue *txq;
	} writers[VN_MAX_QUEUES];
};

static const struct settings *
settings_of(const struct vn_port_spec *spec)
{
	return spec->settings;
}

static const char *
name_of(const struct vn_port_spec *spec)
{
	return spec->name + strlen(PREFIX);
}

static bool
parse_namespace(struct vn_value *value)
{
	const size_t size = sizeof(((struct settings *)NULL)->namespace);
	const char *text = value->text;

	if (text[0] == '\0' || (text[0] != '/' && strchr(text, '/')) ||
	    (size_t)snprintf(value->field, size, "%s%s", text[0] == '/' ? "" : "/run/netns/",
			     text) >= size)
		return vn_reject(
			value,
			"use a name that 'ip netns' lists, or a full path of under %zu bytes, such as /proc/PID/ns/net",
			size);
	return true;
}

static const struct vn_option keys[] = {
	{"netns", 0, "NAME", NULL, parse_namespace, offsetof(struct settings, namespace), 0, 0},
	{"mac", 0, "MAC", NULL, vn_parse_own_mac, offsetof(struct settings, mac), 0, 0},
	{"mtu", 0, "N", NULL, vn_parse_number, offsetof(struct settings, mtu), RTE_ETHER_MIN_MTU,
	 UINT16_MAX - VN_FRAME_OVERHEAD},
	{0},
};

/* Each container may have an eth0, so the namespace is part of what the port is. */
static int
parse(struct vn_port_spec *spec)
{
	const char *namespace = settings_of(spec)->namespace;

	if (!vn_is_interface_name(name_of(spec)))
		return vn_section_reject(spec->section, NULL, VN_INTERFACE_NAME_ADVICE);
	snprintf(spec->device, sizeof(spec->device), PREFIX "%s%s%s", name_of(spec),
		 namespace[0] ? "@" : "", namespace);
	return 0;
}

static const char *
absence(const struct vn_port_spec *spec)
{
	static __thread char text[256];
	const char *path = settings_of(spec)->namespace;

	if (path[0] == '\0' || stat(path, &(struct stat){0}) == 0)
		return NULL;

	/* A service may not even see other users' processes. */
	if (errno == ENOENT && (geteuid() == 0 || strncmp(path, "/proc/", strlen("/proc/")) != 0))
		snprintf(text, sizeof(text), "there is no namespace %s", path);
	else
		snprintf(text, sizeof(text), "cannot see %s: if it exists, " VN_NAMESPACE_ADVICE,
			 path);
	return text;
}

static int
validate(const struct vn_port_spec *spec, bool late __rte_unused)
{
	const char *problem = vn_spec_may_wait(spec) ? NULL : absence(spec);

	if (vn_port_policy.mtu && settings_of(spec)->mtu > vn_port_policy.mtu)
		return vn_bad_key(spec->section, "mtu",
				  "%s: its mtu= is over --mtu %u: lower it, or raise that",
				  spec->name, vn_port_policy.mtu);
	if (problem)
		return vn_section_reject(
			spec->section, NULL,
			"%s; start its container first, or correct netns=", problem);
	return 0;
}

/* A larger MTU has the port planned anew. The interface stays. */
static bool
shares_device(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	return settings_of(b)->mtu <= (vn_port_policy.mtu ?: RTE_ETHER_MTU) ||
	       settings_of(a)->mtu == settings_of(b)->mtu;
}

static int
open_port(struct vn_port *port)
{
	struct tap *tap = port->device = calloc(1, sizeof(*tap));

	if (!tap)
		return vn_no_memory();
	tap->device.fd = -1;

	/* This end's own address, as the other end of a veth has one. */
	vn_default_mac(port->mac.addr_bytes, "the program's end of %s", port->spec->device);
	port->takes_unfinished = true;
	port->extra_mbufs = vn_port_policy.switching ? 0 : VN_INTAKE_MBUFS;
	port->limits = (struct vn_port_limits){
		.rx_queues = vn_port_policy.switching ? VN_MAX_QUEUES : 1,
		.tx_queues = VN_MAX_QUEUES,
		.one_rx_queue = true,
		.mtu = UINT16_MAX - VN_FRAME_OVERHEAD,
		.host_mtu = RTE_MAX(settings_of(port->spec)->mtu, (uint64_t)RTE_ETHER_MTU),
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	};
	return 0;
}

static struct rte_mbuf *
read_frame(struct vn_intake *intake, struct virtio_net_hdr *header)
{
	const struct tap *tap = container_of(intake, struct tap, intake);
	struct rte_mbuf *mbuf = NULL;

	for (int i = 0; i < MOST_BAD_READS; i++) {
		const int ret = vn_intake_read(intake, tap->device.fd, header, &mbuf);

		if (ret == 0 || ret == -EAGAIN || ret == -EBADFD)
			break;
		vn_count_drops(intake->rxq,
			       ret == -ENOBUFS    ? vn_rx_missed
			       : ret == -EMSGSIZE ? vn_rx_oversize
						  : vn_rx_errors,
			       1);
	}
	return mbuf;
}

static uint16_t
write_burst(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct writer *writer = context;
	struct vn_vnet_message message;
	uint16_t done = 0;

	vn_calling_kernel();
	while (done < count) {
		const unsigned int merged = vn_vnet_merge(&message, mbufs + done, count - done);
		const bool built = merged || vn_vnet_build(&message, mbufs[done], false);

		if (!built || writev(writer->fd, message.parts, message.count) < 0) {
			if (built && (errno == EIO || errno == EBADFD)) {
				writer->txq->port->carrier = false;
				break;
			}
			vn_count_drops(writer->txq, vn_tx_errors, merged ?: 1);
		}
		done += merged ?: 1;
	}
	rte_pktmbuf_free_bulk(mbufs, done);
	return done;
}

/* An interface that was there already keeps all that its user has set, but for what keys say. */
static int
configure(struct vn_port *port, bool fresh)
{
	const struct settings *settings = settings_of(port->spec);
	struct rte_ether_addr mac = settings->mac;
	struct vn_link_change change = {0};
	struct tap *tap = port->device;

	if (fresh) {
		if (rte_is_zero_ether_addr(&mac))
			mac = port->peer_mac;
		if (rte_is_zero_ether_addr(&mac))
			vn_default_interface_mac(mac.addr_bytes, port->name,
						 settings->namespace[0] ? settings->namespace
									: NULL);
		change.flags = change.flags_mask = IFF_UP;
	}
	if (!rte_is_zero_ether_addr(&mac) && !rte_is_same_ether_addr(&mac, &tap->applied.mac) &&
	    !rte_is_same_ether_addr(&mac, &tap->interface.mac))
		change.mac = &mac;
	if (settings->mtu != tap->applied.mtu)
		change.mtu = settings->mtu ?: RTE_ETHER_MTU;
	tap->applied = *settings;
	return vn_link_change(&tap->device.netlink, tap->interface.name, &change);
}

static void
reconfigure(struct vn_port *port)
{
	const int ret = port->started ? configure(port, false) : 0;

	if (ret < 0)
		vn_log("%s: cannot change the interface: %s", port->title, strerror(-ret));
}

static int
start(struct vn_port *port)
{
	static const struct vn_waker_ops waker = {.allows_parking = true, .costly = true};
	const char *namespace = settings_of(port->spec)->namespace;
	struct tap *tap = port->device;
	int ret = vn_tap_device_open(&tap->device, port->name, name_of(port->spec),
				     namespace[0] ? namespace : NULL);

	if (ret < 0)
		return ret;
	ret = vn_interface_read(&tap->device.netlink, name_of(port->spec), &tap->interface)
		      ?: configure(port, tap->device.made);
	if (ret == 0 && vn_port_policy.switching && ioctl(tap->device.fd, TUNSETPERSIST, 1) < 0)
		ret = -errno;
	if (ret < 0)
		return vn_failure("%s: cannot set the interface up: %s", port->name,
				  strerror(-ret));
	tap->intake = (struct vn_intake){.read = read_frame, .rxq = port->rxq};
	port->rxq->burst = vn_intake_burst;
	port->rxq->context = &tap->intake;
	port->rxq->waker.ops = &waker;
	port->rxq->waker.fd = tap->device.fd;
	for (unsigned int i = 0; i < port->tx_queues; i++) {
		tap->writers[i] = (struct writer){tap->device.fd, &port->txq[i]};
		port->txq[i].burst = write_burst;
		port->txq[i].context = &tap->writers[i];
	}
	return 0;
}

/* A descriptor keeps its namespace alive, so the port must notice that the container has gone. */
static bool
has_lost_namespace(const struct vn_port *port, const struct tap *tap)
{
	const char *path = settings_of(port->spec)->namespace;
	struct stat status;

	return path[0] != '\0' &&
	       (stat(path, &status) < 0 || status.st_ino != tap->device.namespace);
}

static void
poll_port(struct vn_port *port)
{
	struct tap *tap = port->device;
	struct pollfd writable = {.fd = tap->device.fd, .events = POLLOUT};
	struct ifreq request = {0};
	struct vn_interface now;

	port->lost =
		ioctl(tap->device.fd, TUNGETIFF, &request) < 0 || has_lost_namespace(port, tap);
	port->carrier = !port->lost && poll(&writable, 1, 0) > 0 && writable.revents == POLLOUT;
	if (vn_interface_read(&tap->device.netlink, request.ifr_name, &now) < 0 ||
	    now.index != tap->interface.index)
		return;
	tap->missed += now.tx_dropped - tap->interface.tx_dropped;
	tap->interface = now;
}

static void
stop(struct vn_port *port)
{
	struct tap *tap = port->device;

	if (tap->intake.rxq) {
		/* Without carrier no more frames join those that are about to be discarded. */
		ioctl(tap->device.fd, TUNSETCARRIER, &(int){0});
		for (int i = 0;
		     i < VN_RX_DESCRIPTORS && read(tap->device.fd, (char[64]){0}, 64) >= 0; i++)
			vn_count_drops(port->rxq, vn_rx_abandoned, 1);
		vn_intake_stop(&tap->intake);
		poll_port(port);
	}
	vn_tap_device_close(&tap->device);
}

static void
remove_device(struct vn_port *port, bool only_if_new)
{
	const struct tap *tap = port->device;

	if (tap->device.made || !only_if_new)
		ioctl(tap->device.fd, TUNSETPERSIST, 0);
}

static void
close_port(struct vn_port *port)
{
	free(port->device);
}

static int
set_up(struct vn_port *port, bool up)
{
	return ioctl(((struct tap *)port->device)->device.fd, TUNSETCARRIER, &(int){up}) < 0
		       ? -errno
		       : 0;
}

static uint64_t
read_counter(const struct vn_port *port, vn_counter_t counter)
{
	const struct tap *tap = port->device;

	return tap && counter == vn_rx_missed ? tap->missed : 0;
}

static void
describe(const struct vn_port *port, json_t *object)
{
	const struct tap *tap = port->device;

	json_object_set_new(object, "tap",
			    json_pack("{s:o, s:i}", "mac", vn_json_mac(&tap->interface.mac), "mtu",
				      tap->interface.mtu));
}

const struct vn_port_type vn_tap_type = {
	.traits = {.keeps_hosts = true, .gives_unfinished = true},
	.prefix = PREFIX,
	.keys = keys,
	.settings_size = sizeof(struct settings),
	.parse = parse,
	.validate = validate,
	.absence = absence,
	.live_arguments = (const char *const[]){"mac", "mtu", NULL},
	.shares_device = shares_device,
	.reconfigure = reconfigure,
	.open = open_port,
	.start = start,
	.remove = remove_device,
	.stop = stop,
	.close = close_port,
	.poll = poll_port,
	.counter = read_counter,
	.describe = describe,
	.set_up = set_up,
};
