/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A kernel interface through DPDK's AF_PACKET driver. That driver hides its sockets, which we need
 * for sleeping and for the kernel's drop count, and it changes the interface itself to set the MTU
 * or promiscuous mode. So we find the sockets, and leave the interface as it is.
 */
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_malloc.h>

#include "common/descriptors.h"
#include "runtime.h"

#define SLOT_HEADER 96 /* the most that the kernel puts before a frame in its slot */
#define MAX_SLOT 32768
#define SLOT_STEP 1024
#define SLOTS_IN_BLOCK 4 /* whole pages, with no gap that the driver would not expect */
#define RING_BYTES (4 << 20)
#define SEND_BUDGET (160 << 10) /* within a socket's default buffer */
#define FRAME_COST 1024         /* what the kernel charges to that, beside a frame's bytes */

static_assert(VN_KERNEL_PORT_MAX_MTU == MAX_SLOT - SLOT_HEADER - VN_FRAME_OVERHEAD,
	      "it fills a slot");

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
vn_kernel_port_room(uint32_t mtu)
{
	return RTE_MAX(RTE_ALIGN_CEIL(mtu + VN_FRAME_OVERHEAD + SLOT_HEADER, SLOT_STEP), 2048U);
}

int
vn_kernel_port_arguments(struct vn_port *port, const struct vn_runtime *rt, const char *extra,
			 char *arguments, size_t size)
{
	const struct vn_settings *settings = &rt->settings;
	int ret = read_mtu(port->name, &port->mtu);

	if (ret < 0)
		return ret;
	if (extra[0] != '\0')
		return vn_bad_input("-i '%s,%s': a kernel interface takes no arguments: drop them, "
				    "or use net_af_packet0,iface=%s,%s",
				    port->name, extra, port->name, extra);
	port->mtu = RTE_MIN(port->mtu, (uint32_t)VN_KERNEL_PORT_MAX_MTU);
	if (settings->mtu > port->mtu)
		return vn_bad_input("--mtu %" PRIu64
				    ": %s takes %u; raise its own with 'ip link set "
				    "%s mtu N', up to 32000",
				    settings->mtu, port->name, port->mtu, port->name);
	if (settings->mtu)
		port->mtu = settings->mtu;

	/*
	 * A frame that the kernel has cut to fit its slot is past
	 * max_frame, and counted as such.
	 */
	port->max_frame = port->mtu + VN_FRAME_OVERHEAD;
	port->room = vn_kernel_port_room(port->mtu);
	snprintf(arguments, size, "iface=%s,qpairs=%u,framesz=%u,blocksz=%u,framecnt=%u",
		 port->name, vn_queues_wanted(rt), port->room, SLOTS_IN_BLOCK * port->room,
		 RTE_ALIGN_FLOOR(RING_BYTES / port->room, SLOTS_IN_BLOCK));
	return 0;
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

/*
 * The driver waits for ever when its ring is full, and the ring fills whenever the kernel stops
 * taking from it. So it gets only what the socket can pass on now.
 */
static uint16_t
limit_burst(uint16_t port __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf *mbufs[],
	    uint16_t count, void *context)
{
	const int fd = ((const struct vn_queue *)context)->fd;
	uint16_t allowed = 0;
	int in_flight;

	if (sendto(fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 || ioctl(fd, SIOCOUTQ, &in_flight) < 0)
		return 0;
	while (allowed < count && in_flight < SEND_BUDGET)
		in_flight += (int)mbufs[allowed++]->pkt_len + FRAME_COST;
	return allowed;
}

void
vn_kernel_port_release(struct vn_port *port)
{
	for (unsigned int i = 0; i < port->queues && port->txq[i].limiter; i++) {
		rte_eth_remove_tx_callback(port->id, i, port->txq[i].limiter);
		rte_free((void *)port->txq[i].limiter);
		port->txq[i].limiter = NULL;
	}
}

int
vn_kernel_port_adopt(struct vn_port *port, bool promiscuous)
{
	/* Unlike the interface's flag, a membership ends with the process, however that ends. */
	const struct packet_mreq membership = {.mr_ifindex = (int)if_nametoindex(port->name),
					       .mr_type = PACKET_MR_PROMISC};
	int fds[VN_MAX_QUEUES] = {0};

	if (!vn_find_descriptors(fds, port->queues, is_bound_to, port->name))
		return vn_failure("%s: cannot find its packet sockets: mount /proc", port->name);
	for (unsigned int i = 0; i < port->queues; i++) {
		port->rxq[i].fd = fds[i];
		port->txq[i].limiter =
			rte_eth_add_tx_callback(port->id, i, limit_burst, &port->rxq[i]);
	}
	if (promiscuous && setsockopt(port->rxq[0].fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP,
				      &membership, sizeof(membership)) < 0)
		return vn_failure("%s: cannot enter promiscuous mode: %m", port->name);
	return 0;
}

bool
vn_kernel_port_has_carrier(const struct vn_port *port)
{
	struct ifreq request = {0};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", port->name);
	return ioctl(port->rxq[0].fd, SIOCGIFFLAGS, &request) == 0 &&
	       (request.ifr_flags & IFF_RUNNING);
}

uint64_t
vn_kernel_port_new_drops(const struct vn_port *port)
{
	uint64_t drops = 0;

	for (unsigned int i = 0; i < port->queues; i++) {
		struct tpacket_stats stats;
		socklen_t size = sizeof(stats);

		if (getsockopt(port->rxq[i].fd, SOL_PACKET, PACKET_STATISTICS, &stats, &size) == 0)
			drops += stats.tp_drops;
	}
	return drops;
}
