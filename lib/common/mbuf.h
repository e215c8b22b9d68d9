/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_MBUF_H
#define VN_MBUF_H

#include <stdbool.h>

#include <rte_mbuf.h>

/* Copy a frame into a fresh mbuf. Returns false if it needs a chain and the pool is empty. */
static inline bool
vn_mbuf_fill(struct rte_mbuf *head, const uint8_t *frame, uint32_t len)
{
	struct rte_mbuf *segment = head;

	head->pkt_len = len;
	for (uint32_t done = 0;;) {
		segment->data_len = RTE_MIN(len - done, rte_pktmbuf_tailroom(segment));
		memcpy(rte_pktmbuf_mtod(segment, void *), frame + done, segment->data_len);
		done += segment->data_len;
		if (likely(done == len))
			return true;
		segment = segment->next = rte_pktmbuf_alloc(head->pool);
		if (!segment)
			return false;
		head->nb_segs++;
	}
}

#endif
