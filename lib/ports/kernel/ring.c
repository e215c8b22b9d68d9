/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A poll of the ring makes no system call. A frame that is too long for a slot waits whole in the
 * socket's queue, and its slot says so.
 *
 * A program that only receives gets what tcpdump would: frames in both directions, as they are.
 */
#include "ring.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "packet/bytes.h"
#include "packet/mbuf.h"
#include "packet/savefile.h"

#define RING_BYTES (4 << 20)
#define QUEUE_BYTES (8 << 20)
#define SLOT_HEADER 112 /* the most that the kernel puts before a frame in its slot */
#define SLOTS_IN_BLOCK 4
#define SLOT_STEP 1024                /* so that blocks are whole pages */
#define FANOUT_IGNORE_OUTGOING 0x4000 /* from Linux 6.2 */
#define COOKED_HEADER_LEN 16

static int
set_option(int fd, int name, int value)
{
	return setsockopt(fd, SOL_PACKET, name, &value, sizeof(value));
}

static int
map_ring(struct vn_ring_socket *socket, const struct vn_port *port)
{
	const uint32_t size = RTE_ALIGN_CEIL(
		RTE_MIN(port->mtu + VN_FRAME_OVERHEAD, port->room) + SLOT_HEADER, SLOT_STEP);
	const uint32_t count = RTE_ALIGN_FLOOR(RING_BYTES / size, SLOTS_IN_BLOCK);
	const struct tpacket_req request = {SLOTS_IN_BLOCK * size, count / SLOTS_IN_BLOCK, size,
					    count};
	void *slots;

	if (set_option(socket->fd, PACKET_VERSION, TPACKET_V2) < 0 ||
	    set_option(socket->fd, PACKET_COPY_THRESH, 1) < 0 ||
	    setsockopt(socket->fd, SOL_PACKET, PACKET_RX_RING, &request, sizeof(request)) < 0)
		return -1;
	slots = mmap(NULL, (size_t)count * size, PROT_READ | PROT_WRITE, MAP_SHARED, socket->fd, 0);
	if (slots == MAP_FAILED)
		return -1;
	socket->slots = slots;
	socket->slot_size = size;
	socket->slot_count = count;
	return 0;
}

static int
open_socket(struct vn_ring_socket *own, const struct vn_port *port,
	    const struct vn_interface *interface)
{
	const struct sockaddr_ll address = {.sll_family = AF_PACKET,
					    .sll_protocol = htons(ETH_P_ALL),
					    .sll_ifindex = interface->index};
	const int type = port->link_type == LINKTYPE_LINUX_SLL ? SOCK_DGRAM : SOCK_RAW;
	const int fd = own->fd = socket(AF_PACKET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	own->is_loopback = interface->type == ARPHRD_LOOPBACK;
	if (fd < 0)
		return -1;

	/* The first needs CAP_NET_ADMIN, and the second stops at net.core.rmem_max. */
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int)) < 0)
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){QUEUE_BYTES}, sizeof(int));
	if (!vn_port_policy.receive_only || own->is_loopback)
		set_option(fd, PACKET_IGNORE_OUTGOING, 1);
	if ((!vn_port_policy.receive_only && set_option(fd, PACKET_VNET_HDR, 1) < 0) ||
	    map_ring(own, port) < 0)
		return -1;
	return bind(fd, (const struct sockaddr *)&address, sizeof(address));
}

/* "*group" is 0 for the first socket, which has the kernel choose. Fragments are not joined. */
static int
join_group(int fd, int *group)
{
	const int flags = vn_port_policy.receive_only ? 0 : FANOUT_IGNORE_OUTGOING;
	const int first = PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID;

	if (*group)
		return set_option(fd, PACKET_FANOUT, *group & INT32_MAX);
	if (set_option(fd, PACKET_FANOUT, (first | flags) << 16) < 0 ||
	    getsockopt(fd, SOL_PACKET, PACKET_FANOUT, group, &(socklen_t){sizeof(*group)}) < 0)
		return -1;
	*group = INT32_MIN | (PACKET_FANOUT_HASH | flags) << 16 | (*group & UINT16_MAX);
	return 0;
}

int
vn_rings_open(struct vn_ring_socket *sockets, const struct vn_port *port,
	      const struct vn_interface *interface)
{
	/* Unlike the interface's flag, a membership ends with the process, however that ends. */
	const struct packet_mreq membership = {.mr_ifindex = interface->index,
					       .mr_type = PACKET_MR_PROMISC};
	int ret = 0, group = 0;

	for (unsigned int i = 0; i < port->rx_queues; i++) {
		sockets[i] = (struct vn_ring_socket){.fd = -1};
		ret = ret ?: open_socket(&sockets[i], port, interface) ?: port->rx_queues > 1 ? join_group(sockets[i].fd, &group) : 0;
	}
	if (ret == 0 && (vn_port_is_promiscuous(port) || port->follows_interface))
		ret = setsockopt(sockets->fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &membership,
				 sizeof(membership));
	ret = ret < 0 ? -errno : 0;
	for (unsigned int i = 0; ret < 0 && i < port->rx_queues; i++)
		vn_ring_close(&sockets[i]);
	return ret;
}

uint64_t
vn_ring_missed(const struct vn_ring_socket *socket)
{
	struct tpacket_stats stats = {0};

	getsockopt(socket->fd, SOL_PACKET, PACKET_STATISTICS, &stats, &(socklen_t){sizeof(stats)});
	return stats.tp_drops;
}

bool
vn_ring_is_orphan(const struct vn_ring_socket *socket)
{
	struct sockaddr_ll address = {0};

	return getsockname(socket->fd, (struct sockaddr *)&address,
			   &(socklen_t){sizeof(address)}) == 0 &&
	       address.sll_ifindex < 0;
}

static struct tpacket2_hdr *
slot_at(const struct vn_ring_socket *socket, size_t index)
{
	return (struct tpacket2_hdr *)(socket->slots + index * socket->slot_size);
}

static const struct sockaddr_ll *
address_of(const struct tpacket2_hdr *slot)
{
	return RTE_PTR_ADD(slot, TPACKET_ALIGN(sizeof(*slot)));
}

/* A loopback interface shows each frame twice. */
static bool
is_wanted(const struct vn_ring_socket *socket, const struct tpacket2_hdr *slot)
{
	return address_of(slot)->sll_pkttype != PACKET_OUTGOING ||
	       (vn_port_policy.receive_only && !socket->is_loopback);
}

uint32_t
vn_ring_close(struct vn_ring_socket *socket)
{
	uint32_t held = 0;

	for (uint32_t i = 0; i < socket->slot_count; i++)
		held += (slot_at(socket, i)->tp_status & TP_STATUS_USER) &&
			is_wanted(socket, slot_at(socket, i));
	if (socket->slots)
		munmap(socket->slots, (size_t)socket->slot_count * socket->slot_size);
	if (socket->fd >= 0)
		close(socket->fd);
	*socket = (struct vn_ring_socket){.fd = -1};
	return held;
}

/* The kernel takes the outer tag off each frame. */
static void
restore_tag(struct rte_mbuf *mbuf, const struct tpacket2_hdr *slot, struct virtio_net_hdr *header)
{
	uint8_t *frame = (uint8_t *)rte_pktmbuf_prepend(mbuf, RTE_VLAN_HLEN);
	uint8_t *tag = frame + 2UL * ETH_ALEN;

	memmove(frame, frame + RTE_VLAN_HLEN, tag - frame);
	vn_put16(tag,
		 slot->tp_status & TP_STATUS_VLAN_TPID_VALID ? slot->tp_vlan_tpid : ETH_P_8021Q);
	vn_put16(tag + 2, slot->tp_vlan_tci);
	header->csum_start += RTE_VLAN_HLEN;
}

/* What libpcap puts in place of a header that no capture format knows. */
static void
add_cooked_header(struct rte_mbuf *mbuf, const struct sockaddr_ll *address)
{
	uint8_t *header = (uint8_t *)rte_pktmbuf_prepend(mbuf, COOKED_HEADER_LEN);

	memset(header, 0, COOKED_HEADER_LEN);
	vn_put16(header, address->sll_pkttype);
	vn_put16(header + 2, address->sll_hatype);
	vn_put16(header + 4, address->sll_halen);
	memcpy(header + 6, address->sll_addr,
	       RTE_MIN(address->sll_halen, sizeof(address->sll_addr)));
	vn_put16(header + 14, ntohs(address->sll_protocol));
}

/* Returns 0 or a negative errno, as vn_intake_read() does. */
static int
copy_slot(const struct vn_ring *ring, const struct tpacket2_hdr *slot,
	  struct virtio_net_hdr *header, struct rte_mbuf **result)
{
	const uint8_t *frame = (const uint8_t *)slot + slot->tp_mac;
	int ret;

	if (unlikely(slot->tp_status & TP_STATUS_COPY)) {
		/* That the interface has been down is told once, before any frame. */
		do
			ret = vn_intake_read(&ring->intake, ring->socket.fd, header, result);
		while (ret == -ENETDOWN);
		return ret;
	}
	if (unlikely(slot->tp_snaplen < slot->tp_len) ||
	    !(*result = rte_pktmbuf_alloc(ring->intake.rxq->port->pool)))
		return -ENOBUFS;
	if (header)
		memcpy(header, frame - sizeof(*header), sizeof(*header));
	if (likely(vn_mbuf_append(*result, frame, slot->tp_len)))
		return 0;
	rte_pktmbuf_free(*result);
	return -ENOBUFS;
}

static struct rte_mbuf *
take_slot(const struct vn_ring *ring, const struct tpacket2_hdr *slot,
	  struct virtio_net_hdr *header)
{
	struct vn_queue *rxq = ring->intake.rxq;
	struct rte_mbuf *mbuf = NULL;
	const int ret = copy_slot(ring, slot, vn_port_policy.receive_only ? NULL : header, &mbuf);

	if (unlikely(!is_wanted(&ring->socket, slot))) {
		rte_pktmbuf_free(ret == 0 ? mbuf : NULL);
		return NULL;
	}
	if (unlikely(ret < 0)) {
		vn_count_drops(rxq, ret == -EMSGSIZE ? vn_rx_oversize : vn_rx_missed, 1);
		return NULL;
	}
	if (unlikely(rxq->port->link_type == LINKTYPE_LINUX_SLL))
		add_cooked_header(mbuf, address_of(slot));
	else if ((slot->tp_status & TP_STATUS_VLAN_VALID) && mbuf->data_len >= 2 * ETH_ALEN)
		restore_tag(mbuf, slot, header);
	return mbuf;
}

struct rte_mbuf *
vn_ring_read(struct vn_intake *intake, struct virtio_net_hdr *header)
{
	struct vn_ring *ring = container_of(intake, struct vn_ring, intake);
	struct vn_ring_socket *socket = &ring->socket;
	struct rte_mbuf *mbuf = NULL;

	for (uint32_t left = socket->slot_count; !mbuf && left > 0; left--) {
		struct tpacket2_hdr *slot = slot_at(socket, socket->next);

		if (!(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
			break;
		mbuf = take_slot(ring, slot, header);
		__atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
		socket->next = socket->next + 1 == socket->slot_count ? 0 : socket->next + 1;
	}
	return mbuf;
}
