/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames as a kernel takes them: a virtio-net header, and then pieces of memory. Changed headers
 * are written from a copy, and payloads from where they lie.
 */
#ifndef VN_VNET_H
#define VN_VNET_H

#include <linux/virtio_net.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define VN_VNET_MAX_PARTS 128
#define VN_VNET_MAX_HEADERS 512

struct rte_mbuf;

struct vn_vnet_message {
	struct virtio_net_hdr header;
	uint8_t headers[VN_VNET_MAX_HEADERS];
	int count;
	struct iovec parts[VN_VNET_MAX_PARTS];
};

/*
 * One frame, which may be large or lack its checksum. With "unmarked_offloads", its mbuf need not
 * say so. Returns false if it is in too many pieces.
 */
bool vn_vnet_build(struct vn_vnet_message *message, const struct rte_mbuf *mbuf,
		   bool unmarked_offloads);

/*
 * The kernel's cost is mostly by the frame, so a run of TCP segments can go in as one. Returns how
 * many frames went into the message: none unless there are two.
 */
unsigned int vn_vnet_merge(struct vn_vnet_message *message, struct rte_mbuf *const *mbufs,
			   unsigned int count);

#endif
