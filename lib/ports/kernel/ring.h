/* SPDX-License-Identifier: BSD-3-Clause */

/* Receiving from a packet socket, through its ring. */
#ifndef VN_KERNEL_RING_H
#define VN_KERNEL_RING_H

#include "ports/intake.h"
#include "ports/interface.h"

struct vn_ring {
	alignas(RTE_CACHE_LINE_SIZE) struct vn_intake intake;
	struct vn_ring_socket {
		int fd; /* or -1 */
		uint8_t *slots;
		uint32_t slot_size, slot_count, next;
		bool is_loopback;
	} socket;
};

/* Open a port's sockets, which share the interface's flows. Returns 0 or a negative errno. */
int vn_rings_open(struct vn_ring_socket *sockets, const struct vn_port *port,
		  const struct vn_interface *interface);

/* The frames that found the ring full since the last call. */
uint64_t vn_ring_missed(const struct vn_ring_socket *socket);

/* Whether the kernel has unbound it, as it does when its interface is deleted or moved. */
bool vn_ring_is_orphan(const struct vn_ring_socket *socket);

/* Returns how many frames it still held. */
uint32_t vn_ring_close(struct vn_ring_socket *socket);

/* The intake's "read". */
struct rte_mbuf *vn_ring_read(struct vn_intake *intake, struct virtio_net_hdr *header);

#endif
