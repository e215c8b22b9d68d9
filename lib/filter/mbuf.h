/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_FILTER_MBUF_H
#define VN_FILTER_MBUF_H

#include <rte_mbuf.h>

#include "filter.h"

#define VN_FILTER_MAX_CHAIN (65536 + 64)

static __rte_noinline __rte_unused bool
vn_filter_match_chain(const struct vn_filter *filter, const struct rte_mbuf *mbuf)
{
	uint8_t flat[VN_FILTER_MAX_CHAIN];
	const uint32_t wanted = RTE_MIN(filter->reach, (uint32_t)sizeof(flat));
	const uint32_t visible = RTE_MIN(wanted, mbuf->pkt_len);

	return vn_filter_match(filter, rte_pktmbuf_read(mbuf, 0, visible, flat), visible,
			       mbuf->pkt_len);
}

/* A chain is copied only as far as the filter can read, and not at all if that is in its head. */
static inline bool
vn_filter_match_mbuf(const struct vn_filter *filter, const struct rte_mbuf *mbuf)
{
	if (unlikely(mbuf->data_len < mbuf->pkt_len))
		return vn_filter_match_chain(filter, mbuf);
	return vn_filter_match(filter, rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len,
			       mbuf->pkt_len);
}

#endif
