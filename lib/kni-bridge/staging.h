/* SPDX-License-Identifier: BSD-3-Clause */

/* For the back ends whose kernel side takes mbufs. Those are of a pool that it is able to reach. */
#ifndef VN_KNI_STAGING_H
#define VN_KNI_STAGING_H

#include <linux/virtio_net.h>

#include "backend.h"

/* Returns NULL, having filled in "error". */
struct rte_mempool *vn_staging_pool(unsigned int count, uint16_t room, struct vn_kni_error *error);

/* The frame of a write, or NULL. */
struct rte_mbuf *vn_staging_gather(struct rte_mempool *pool, const struct iovec *parts, int count);

/* Finish a read with this header and frame, and free the frame. */
ssize_t vn_staging_flatten(const struct virtio_net_hdr *header, struct rte_mbuf *mbuf, void *buffer,
			   size_t size);

/*
 * A kernel thread empties the queue, where a TAP's write does that work itself. So give it a
 * moment, unless it has let one pass already. Returns 0, or frees the frame and returns -ENOBUFS.
 */
int vn_staging_send(bool (*send)(void *context, struct rte_mbuf *mbuf), void *context,
		    struct rte_mbuf *mbuf, bool *stalled);

#endif
