/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The guest of a vhost-user port, and the port's data path.
 *
 * DPDK's library tells of a guest's coming and going on a thread of its own, which cannot wait for
 * the control lock. So a queue says when it is in a burst, and that thread waits for it to leave.
 */
#ifndef VN_VHOST_GUEST_H
#define VN_VHOST_GUEST_H

#include <sys/queue.h>

#include "ports/intake.h"

#define VN_GUEST_RINGS 256 /* the library's limit: a pair for each of the guest's queues */
#define VN_GUEST_BURST 32  /* the most that the library gives at once */

struct vn_guest_queue {
	alignas(RTE_CACHE_LINE_SIZE) struct vn_guest *guest;
	_Atomic bool in_burst;
	uint16_t id;

	/* The rest is for receiving. */
	struct vn_intake intake;
	uint16_t pair; /* that it read last */
	bool armed;
	uint32_t changes; /* that it has followed */
	int epoll, bell;  /* the first has the guest's kicks, and the second; or -1 */
};

struct vn_guest {
	struct vn_port *port;
	char path[108];
	LIST_ENTRY(vn_guest) entry;
	bool listed;
	_Atomic bool disabled; /* as the port is, for the library's thread */

	_Atomic int id; /* the library's, or -1 while no guest runs */
	_Atomic bool gives_unfinished;
	_Atomic uint32_t changes;
	_Atomic uint16_t pairs; /* that have ever been enabled */
	_Atomic bool enabled[VN_GUEST_RINGS];
	int connection; /* the id that those are about, or -1 */

	struct vn_guest_queue rxq[VN_MAX_QUEUES], txq[VN_MAX_QUEUES];
};

/* Set up the port's queues. Returns 0 or a negative errno. Stop it in any case. */
int vn_guest_start(struct vn_guest *guest);

/* Once its socket is closed. */
void vn_guest_stop(struct vn_guest *guest);

/* For the library. */
extern const struct rte_vhost_device_ops vn_guest_events;

/* bursts.c */
uint16_t vn_guest_receive(void *context, struct rte_mbuf **mbufs, uint16_t wanted);
uint16_t vn_guest_send(void *context, struct rte_mbuf **mbufs, uint16_t count);
struct rte_mbuf *vn_guest_read(struct vn_intake *intake, struct virtio_net_hdr *header);
extern const struct vn_waker_ops vn_guest_waker;
extern const struct vn_frame_ops vn_guest_frame_ops;

#endif
