/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The vhost back end: DPDK's virtio-user driver makes a TAP, and a thread of the kernel's vhost-net
 * moves the frames. The driver turns virtio-net headers into mbuf flags, and this turns them back.
 */
#include <linux/if_tun.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_net.h>

#include "packet/packet.h"
#include "staging.h"
#include "util/descriptors.h"

#define DEVICE "/dev/vhost-net"
#define RING_SIZE 1024

/* The driver frees what it has sent only once that ring is full, and a slot can hold 7 mbufs. */
#define TX_SLOTS 256
#define MBUFS (RING_SIZE + 8 * TX_SLOTS)

#define SETTLE_MS 20 /* for the kernel's thread to finish what it has begun */

struct vhost_queue {
	alignas(RTE_CACHE_LINE_SIZE) uint16_t port, id;
	bool stalled;
	int tap; /* the driver's own descriptor */
};

struct vhost {
	struct vhost_queue queue[VN_KNI_MAX_QUEUES];
	char name[RTE_ETH_NAME_MAX_LEN];
	bool probed;
	uint16_t port;
	struct rte_mempool *pool;
};

static int
check_vhost(struct vn_kni_error *error)
{
	if (access(DEVICE, R_OK | W_OK) == 0)
		return 0;
	return vn_kni_fail(error, -EINVAL,
			   "cannot use " DEVICE ": %m; as root, run 'modprobe "
			   "vhost_net', or use tap, the default");
}

static void
close_vhost(struct vn_kni_device *device)
{
	struct vhost *vhost = device->state;

	if (vhost && vhost->probed) {
		poll(NULL, 0, SETTLE_MS);
		rte_eth_dev_stop(vhost->port);
		rte_eal_hotplug_remove("vdev", vhost->name);
	}
	if (vhost)
		rte_mempool_free(vhost->pool);
	free(vhost);
	device->state = NULL;
}

static bool
is_tap_of(int fd, const char *name)
{
	char path[32], target[32] = "";
	struct ifreq request = {0};

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       strcmp(target, VN_TAP_DEVICE) == 0 && ioctl(fd, TUNGETIFF, &request) == 0 &&
	       strcmp(request.ifr_name, name) == 0 && vn_tap_is_here(fd);
}

static bool
find_taps(struct vhost *vhost, const struct vn_kni_config *config)
{
	int fds[VN_KNI_MAX_QUEUES] = {0};

	if (!vn_find_descriptors(fds, config->queues, is_tap_of, config->name))
		return false;
	for (unsigned int i = 0; i < config->queues; i++)
		vhost->queue[i].tap = fds[i];
	return true;
}

static int
start_port(struct vn_kni_device *device, struct vhost *vhost)
{
	const struct rte_eth_conf conf = {
		.rxmode.offloads = RTE_ETH_RX_OFFLOAD_TCP_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM |
				   RTE_ETH_RX_OFFLOAD_TCP_LRO | RTE_ETH_RX_OFFLOAD_SCATTER,
		.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
				   RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
		.intr_conf.rxq = 1};
	const uint16_t port = vhost->port;
	int ret = rte_eth_dev_configure(port, device->queues, device->queues, &conf);

	for (unsigned int i = 0; ret == 0 && i < device->queues; i++)
		ret = rte_eth_rx_queue_setup(port, i, RING_SIZE, SOCKET_ID_ANY, NULL, vhost->pool)
			      ?: rte_eth_tx_queue_setup(port, i, TX_SLOTS, SOCKET_ID_ANY, NULL);
	if (ret == 0)
		ret = rte_eth_dev_start(port);
	for (unsigned int i = 0; ret == 0 && i < device->queues; i++) {
		vhost->queue[i].port = port;
		vhost->queue[i].id = i;
		device->fd[i] = rte_eth_dev_rx_intr_ctl_q_get_fd(port, i);
		ret = device->fd[i] < 0 ? -ENOTSUP : rte_eth_dev_rx_intr_enable(port, i);
	}
	return ret;
}

static int
open_vhost(struct vn_kni_device *device, const struct vn_kni_config *config,
	   struct vn_kni_error *error)
{
	static _Atomic unsigned int made;
	struct vhost *vhost;
	char arguments[160];
	int ret;

	if (strpbrk(config->name, ",=[]"))
		return vn_kni_fail(error, -EINVAL, "with vhost, use a name with none of , = [ ]");
	/* The driver would join a TAP of that name. */
	if (if_nametoindex(config->name) != 0)
		return vn_kni_fail(error, -EEXIST, VN_NAME_TAKEN);
	vhost = device->state = aligned_alloc(alignof(struct vhost), sizeof(*vhost));
	if (!vhost)
		return vn_kni_fail(error, -ENOMEM, "out of memory");
	*vhost = (struct vhost){
		.pool = vn_staging_pool(config->queues * MBUFS, RTE_MBUF_DEFAULT_DATAROOM, error)};
	if (!vhost->pool)
		return -ENOMEM;

	device->queues = config->queues;
	snprintf(vhost->name, sizeof(vhost->name), "virtio_user_kni%u", made++);
	snprintf(arguments, sizeof(arguments),
		 "path=" DEVICE ",iface=%s,queues=%u,queue_size=%u,mac=" RTE_ETHER_ADDR_PRT_FMT,
		 config->name, config->queues, RING_SIZE, RTE_ETHER_ADDR_BYTES(&config->mac));
	vhost->probed = rte_eal_hotplug_add("vdev", vhost->name, arguments) == 0 &&
			rte_eth_dev_get_port_by_name(vhost->name, &vhost->port) == 0;
	if (!vhost->probed)
		return vn_kni_fail(
			error, -EPERM,
			"virtio-user cannot create it: check for free memory, run as root or with "
			"CAP_NET_ADMIN, and install DPDK's net_virtio; or use tap, the default");
	ret = start_port(device, vhost);
	if (ret < 0)
		return vn_kni_fail(error, ret, "cannot start virtio-user: %s; use tap, the default",
				   rte_strerror(-ret));
	if (!find_taps(vhost, config))
		return vn_kni_fail(error, -ENOENT, "cannot find its TAP: mount /proc");
	device->control_fd = vhost->queue[0].tap;
	return 0;
}

static struct virtio_net_hdr
header_of(const struct rte_mbuf *mbuf)
{
	struct virtio_net_hdr header = {0};
	struct rte_net_hdr_lens lens;
	uint32_t type;

	if ((mbuf->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) != RTE_MBUF_F_RX_L4_CKSUM_NONE)
		return header;
	type = rte_net_get_ptype(mbuf, &lens, RTE_PTYPE_ALL_MASK);
	header.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
	header.csum_start = lens.l2_len + lens.l3_len;
	header.csum_offset = (type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_TCP
				     ? VN_TCP_CHECKSUM_OFFSET
				     : VN_UDP_CHECKSUM_OFFSET;
	if (mbuf->ol_flags & RTE_MBUF_F_RX_LRO) {
		header.gso_type = RTE_ETH_IS_IPV6_HDR(type) ? VIRTIO_NET_HDR_GSO_TCPV6
							    : VIRTIO_NET_HDR_GSO_TCPV4;
		header.gso_size = mbuf->tso_segsz;
	}
	return header;
}

static bool
is_readable(int fd, int milliseconds)
{
	struct pollfd set = {.fd = fd, .events = POLLIN};

	return poll(&set, 1, milliseconds) > 0 && (set.revents & POLLIN);
}

static ssize_t
read_vhost(const struct vn_kni_device *device, unsigned int queue, void *buffer, size_t size)
{
	const struct vhost_queue *own = &((const struct vhost *)device->state)->queue[queue];
	struct rte_mbuf *mbuf;

	for (int patience = 50; rte_eth_rx_burst(own->port, queue, &mbuf, 1) == 0;) {
		/* A signal that is cleared may have been for a frame that has come since. */
		if (eventfd_read(device->fd[queue], &(eventfd_t){0}) == 0)
			continue;
		if (device->gone)
			return -ENODEV;
		/* At the end, the frames that the TAP still has must come too. */
		if (!device->draining || patience-- == 0 ||
		    !(is_readable(device->fd[queue], SETTLE_MS) || is_readable(own->tap, 0)))
			return -EAGAIN;
	}

	const struct virtio_net_hdr header = header_of(mbuf);

	return vn_staging_flatten(&header, mbuf, buffer, size);
}

static void
mark(struct rte_mbuf *mbuf, const struct virtio_net_hdr *header)
{
	if (!(header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
		return;
	/* The driver only adds these two up. */
	mbuf->l2_len = RTE_ETHER_HDR_LEN;
	mbuf->l3_len = header->csum_start - RTE_ETHER_HDR_LEN;
	mbuf->ol_flags = header->csum_offset == VN_TCP_CHECKSUM_OFFSET ? RTE_MBUF_F_TX_TCP_CKSUM
								       : RTE_MBUF_F_TX_UDP_CKSUM;
	if (header->gso_type == VIRTIO_NET_HDR_GSO_NONE)
		return;
	mbuf->l4_len = header->hdr_len - header->csum_start;
	mbuf->tso_segsz = header->gso_size;
	mbuf->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
	if ((header->gso_type & ~VIRTIO_NET_HDR_GSO_ECN) == VIRTIO_NET_HDR_GSO_TCPV6)
		mbuf->ol_flags |= RTE_MBUF_F_TX_IPV6;
}

static bool
send_one(void *context, struct rte_mbuf *mbuf)
{
	const struct vhost_queue *own = context;

	return rte_eth_tx_burst(own->port, own->id, &mbuf, 1) == 1;
}

static int
write_vhost(const struct vn_kni_device *device, unsigned int queue, const struct iovec *parts,
	    int count)
{
	struct vhost *vhost = device->state;
	struct vhost_queue *own = &vhost->queue[queue];
	struct rte_mbuf *mbuf;

	/* The kernel's thread would drop it and tell nobody. */
	if (!device->up && !vn_tap_is_up(own->tap))
		return -ENETDOWN;
	mbuf = vn_staging_gather(vhost->pool, parts, count);
	if (!mbuf)
		return -ENOBUFS;
	mark(mbuf, parts[0].iov_base);
	return vn_staging_send(send_one, own, mbuf, &own->stalled);
}

const struct vn_kni_backend vn_kni_vhost = {
	.name = "vhost",
	.offloads = true,
	.check = check_vhost,
	.open = open_vhost,
	.close = close_vhost,
	.read = read_vhost,
	.write = write_vhost,
	.set_carrier = vn_tap_set_carrier,
	.locate = vn_tap_locate,
};
