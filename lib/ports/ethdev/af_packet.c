/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A kernel interface through DPDK's AF_PACKET driver. That driver hides its sockets, which we need
 * for sleeping and for the kernel's drop count, and it changes the interface itself to set the MTU
 * or promiscuous mode. So we find the sockets, and leave the interface as it is.
 */
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ethdev.h"
#include "ports/interface.h"
#include "ports/types.h"
#include "quirks.h"
#include "util/descriptors.h"

#define SLOT_HEADER 96 /* the most that the kernel puts before a frame in its slot */
#define MAX_SLOT 32768
#define SLOT_STEP 1024
#define SLOTS_IN_BLOCK 4 /* whole pages, with no gap that the driver would not expect */
#define RING_BYTES (4 << 20)
#define SEND_BUDGET (160 << 10) /* within a socket's default buffer */
#define FRAME_COST 1024         /* what the kernel charges to that, beside a frame's bytes */

#define MAX_MTU (MAX_SLOT - SLOT_HEADER - VN_FRAME_OVERHEAD)

static bool
claims(const char *name)
{
	return strlen(name) < IF_NAMESIZE && if_nametoindex(name) != 0;
}

static int
parse(struct vn_port_spec *spec)
{
	if (spec->arguments[0] == '\0')
		return 0;
	return vn_section_reject(spec->section, NULL,
				 "a kernel interface takes no arguments: drop them, or use "
				 "net_af_packet0,iface=%s,%s",
				 spec->name, spec->arguments);
}

static int
validate(const struct vn_port_spec *spec, bool late __rte_unused)
{
	return vn_spec_may_wait(spec) || claims(spec->name)
		       ? 0
		       : vn_section_reject(spec->section, NULL, VN_NO_SUCH_PORT);
}

static const char *
absence(const struct vn_port_spec *spec)
{
	return vn_interface_absence(spec->name);
}

static int
read_mtu(const char *name, uint32_t *mtu)
{
	/* Opening the kind of socket that the driver needs also tests our right to. */
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};
	int ret = 0;

	if (fd < 0)
		return vn_failure("%s: cannot open a packet socket: %m; run as root, "
				  "or with CAP_NET_RAW",
				  name);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, SIOCGIFFLAGS, &request) < 0 || !(request.ifr_flags & IFF_UP))
		ret = vn_bad_input("%s is down: run 'ip link set %s up'", name, name);
	else if (ioctl(fd, SIOCGIFMTU, &request) < 0)
		ret = vn_failure("%s: cannot read the MTU: %m", name);
	*mtu = request.ifr_mtu;
	close(fd);
	return ret;
}

uint32_t
vn_af_packet_room(uint32_t mtu)
{
	return RTE_MAX(RTE_ALIGN_CEIL(mtu + VN_FRAME_OVERHEAD + SLOT_HEADER, SLOT_STEP), 2048U);
}

static int
plan_frames(struct vn_port *port)
{
	const uint32_t wanted = vn_port_policy.mtu;
	int ret = 0;

	port->mtu = MAX_MTU;
	if (!vn_port_policy.dry_run)
		ret = read_mtu(port->name, &port->mtu);
	if (ret < 0)
		return ret;
	port->mtu = RTE_MIN(port->mtu, (uint32_t)MAX_MTU);
	if (wanted > port->mtu)
		return vn_bad_key(port->spec->section, "mtu",
				  "--mtu %u: %s takes %u; raise its own with 'ip link set "
				  "%s mtu N', up to 32000",
				  wanted, port->name, port->mtu, port->name);
	port->mtu = wanted ?: port->mtu;
	/* A frame that the kernel has cut to fit its slot is past this, and counted as oversize. */
	port->max_frame = port->mtu + VN_FRAME_OVERHEAD;
	port->room = vn_af_packet_room(port->mtu);
	return 0;
}

static int
open_port(struct vn_port *port)
{
	char device[32], arguments[256];
	int ret = plan_frames(port);

	if (ret < 0)
		return ret;
	snprintf(device, sizeof(device), "net_af_packet_port%u", port->number);
	snprintf(arguments, sizeof(arguments),
		 "iface=%s,qpairs=%u,framesz=%u,blocksz=%u,framecnt=%u", port->name,
		 vn_queues_wanted(), port->room, SLOTS_IN_BLOCK * port->room,
		 RTE_ALIGN_FLOOR(RING_BYTES / port->room, SLOTS_IN_BLOCK));
	ret = vn_ethdev_open(port, device, vn_ethdev_create_vdev, arguments);
	/* The driver reports 10 Gbit/s whatever the interface. The kernel drops a longer frame
	 * unseen. */
	port->limits.has_speed = port->limits.has_rings = false;
	port->limits.rx_offloads = port->limits.tx_offloads = 0;
	port->limits.one_tag = true;
	return ret;
}

static bool
is_bound_to(int fd, const char *name)
{
	struct sockaddr_ll address = {0};
	socklen_t size = sizeof(address);

	return getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
	       address.sll_family == AF_PACKET &&
	       (unsigned int)address.sll_ifindex == if_nametoindex(name);
}

/* The kernel unbinds a socket whose interface is deleted, or leaves the namespace. */
static bool
is_orphan(int fd)
{
	struct sockaddr_ll address = {0};

	return getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) == 0 &&
	       address.sll_ifindex < 0;
}

/*
 * The driver waits for ever when its ring is full, and the ring fills whenever the kernel stops
 * taking from it. So it gets only what the socket can pass on now.
 */
static uint16_t
send_what_fits(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const int fd = ((const struct vn_ethdev_queue *)context)->fd;
	uint16_t allowed = 0;
	int in_flight;

	if (sendto(fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 || ioctl(fd, SIOCOUTQ, &in_flight) < 0)
		return 0;
	while (allowed < count && in_flight < SEND_BUDGET)
		in_flight += (int)mbufs[allowed++]->pkt_len + FRAME_COST;
	return vn_ethdev_send(context, mbufs, allowed);
}

static int
start(struct vn_port *port)
{
	/* Unlike the interface's flag, a membership ends with the process, however that ends. */
	const struct packet_mreq membership = {.mr_ifindex = (int)if_nametoindex(port->name),
					       .mr_type = PACKET_MR_PROMISC};
	const int ret = vn_ethdev_configure(port, false) ?: vn_ethdev_run(port);
	int fds[VN_MAX_QUEUES] = {0};

	if (ret < 0)
		return vn_ethdev_refuse_start(port, ret);
	if (!vn_find_descriptors(fds, port->queues, is_bound_to, port->name))
		return vn_failure("%s: cannot find its packet sockets: mount /proc", port->name);
	for (unsigned int i = 0; i < port->queues; i++) {
		port->rxq[i].waker.fd = vn_ethdev(port)->queues[i].fd = fds[i];
		port->txq[i].burst = send_what_fits;
	}
	if ((vn_port_policy.promiscuous || port->follows_interface) &&
	    setsockopt(fds[0], SOL_PACKET, PACKET_ADD_MEMBERSHIP, &membership, sizeof(membership)) <
		    0)
		return vn_failure("%s: cannot enter promiscuous mode: %m", port->name);
	return 0;
}

/* These clear on reading. */
static void
add_kernel_drops(struct vn_port *port)
{
	for (unsigned int i = 0; i < port->queues; i++) {
		struct tpacket_stats stats;

		if (getsockopt(port->rxq[i].waker.fd, SOL_PACKET, PACKET_STATISTICS, &stats,
			       &(socklen_t){sizeof(stats)}) == 0)
			vn_ethdev(port)->missed_before += stats.tp_drops;
	}
}

static void
poll_port(struct vn_port *port)
{
	struct ifreq request = {0};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", port->name);
	port->carrier = ioctl(port->rxq[0].waker.fd, SIOCGIFFLAGS, &request) == 0 &&
			(request.ifr_flags & IFF_RUNNING);
	port->lost = is_orphan(port->rxq[0].waker.fd);
	add_kernel_drops(port);
	vn_ethdev_poll_counters(port);
	if (vn_ethdev(port)->hinted || vn_port_counter(port, vn_rx_oversize) == 0)
		return;
	vn_ethdev(port)->hinted = true;
	vn_log("%s: dropping frames over the MTU: run 'ethtool -K %s gro off', or on a veth's "
	       "other end 'ethtool -K PEER tso off gso off'; IPv4 fragments cannot pass this kind of port",
	       port->title, port->name);
}

static void
stop(struct vn_port *port)
{
	add_kernel_drops(port);
	vn_ethdev_stop(port);
}

/* It has no settings, since the driver would change the machine's own interface. */
const struct vn_port_type vn_af_packet_type = {
	.traits = {.on_a_wire = true, .unmarked_offloads = true},
	.claims = claims,
	.parse = parse,
	.validate = validate,
	.absence = absence,
	.open = open_port,
	.start = start,
	.stop = stop,
	.close = vn_ethdev_close,
	.poll = poll_port,
	.counter = vn_ethdev_counter,
};
