/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Receiving from a kernel or a guest, whose frames come with a virtio-net header. Those that are
 * unfinished stay so if the program accepts that, and are finished here if not.
 */
#ifndef VN_INTAKE_H
#define VN_INTAKE_H

#include "packet/unfinished.h"
#include "port/port.h"

/* What one burst can hold beyond an mbuf for each frame. */
#define VN_INTAKE_MBUFS 160

struct vn_intake {
	/* The next frame, or NULL if there is none. It need not fill in a header of zeros. */
	struct rte_mbuf *(*read)(struct vn_intake *intake, struct virtio_net_hdr *header);
	struct vn_queue *rxq;

	struct rte_mbuf *held; /* a frame that is being cut, or NULL */
	struct vn_finisher finisher;
	uint32_t next;
};

/* A receive queue's "burst", with the intake for its context. */
uint16_t vn_intake_burst(void *context, struct rte_mbuf **mbufs, uint16_t wanted);

/* Once no worker uses it. */
void vn_intake_stop(struct vn_intake *intake);

/*
 * For "read": take a descriptor's next message, which starts with a header unless that is NULL.
 * Returns 0, or a negative errno. After -EMSGSIZE and -ENOBUFS the message is gone.
 */
int vn_intake_read(const struct vn_intake *intake, int fd, struct virtio_net_hdr *header,
		   struct rte_mbuf **result);

#endif
