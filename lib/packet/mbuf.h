/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_MBUF_H
#define VN_MBUF_H

#include <emmintrin.h>
#include <stdbool.h>

#include <rte_mbuf.h>

/* The rearm_data of a fresh mbuf. */
static inline uint64_t
vn_mbuf_rearm(uint16_t port)
{
	return RTE_PKTMBUF_HEADROOM | 1ULL << 16 | 1ULL << 32 | (uint64_t)port << 48;
}

static_assert(offsetof(struct rte_mbuf, refcnt) == offsetof(struct rte_mbuf, rearm_data) + 2 &&
		      offsetof(struct rte_mbuf, nb_segs) ==
			      offsetof(struct rte_mbuf, rearm_data) + 4,
	      "rearm_data is data_off, refcnt, nb_segs and port");

/* vn_mbuf_arm() sets all these fields with two stores. */
static_assert(offsetof(struct rte_mbuf, ol_flags) == offsetof(struct rte_mbuf, rearm_data) + 8,
	      "ol_flags follows rearm_data");
static_assert(offsetof(struct rte_mbuf, pkt_len) == offsetof(struct rte_mbuf, packet_type) + 4,
	      "pkt_len follows packet_type");
static_assert(offsetof(struct rte_mbuf, data_len) == offsetof(struct rte_mbuf, packet_type) + 8,
	      "data_len follows pkt_len");

/*
 * Set up a raw mbuf, and return where its data goes. "rearm" ends with the ol_flags, and "fields"
 * starts with the packet_type.
 */
static __rte_always_inline uint8_t *
vn_mbuf_arm_fields(struct rte_mbuf *mbuf, __m128i rearm, __m128i fields)
{
	uint8_t *data = (uint8_t *)mbuf->buf_addr + RTE_PKTMBUF_HEADROOM;

	_mm_storeu_si128(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, rearm_data)), rearm);
	_mm_storeu_si128(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, packet_type)), fields);
	return data;
}

/* The same for "len" bytes of no known type. */
static __rte_always_inline uint8_t *
vn_mbuf_arm(struct rte_mbuf *mbuf, __m128i rearm, uint32_t len)
{
	return vn_mbuf_arm_fields(
		mbuf, rearm,
		_mm_shuffle_epi32(_mm_cvtsi32_si128((int)len), _MM_SHUFFLE(1, 0, 0, 1)));
}

/* For raw mbufs that a NIC may have read last: ask for all their first lines at once, to write. */
static inline void
vn_mbufs_prefetch_to_write(struct rte_mbuf *const *mbufs, unsigned int count)
{
#pragma GCC unroll 4
	for (unsigned int i = 0; i < count; i++)
		__asm__("prefetchw %0"
			:
			: "m"(((const char *)mbufs[i]->buf_addr)[RTE_PKTMBUF_HEADROOM]));
}

/* As rte_pktmbuf_free_bulk(), but quicker where all are single, unshared and of one pool. */
static inline void
vn_mbufs_free(struct rte_mbuf **mbufs, unsigned int count)
{
	struct rte_mempool *pool = mbufs[0]->pool;
	uint64_t odd = 0;

	for (unsigned int i = 0; i < count; i++) {
		uint32_t counts;

		memcpy(&counts, (const char *)mbufs[i] + offsetof(struct rte_mbuf, refcnt),
		       sizeof(counts));
		odd |= (counts ^ (1 << 16 | 1)) | ((uintptr_t)mbufs[i]->pool ^ (uintptr_t)pool) |
		       (mbufs[i]->ol_flags & (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL));
	}
	if (likely(!odd))
		rte_mempool_put_bulk(pool, (void **)mbufs, count);
	else
		rte_pktmbuf_free_bulk(mbufs, count);
}

/* Add bytes to an unchained mbuf. Returns false if it needs a chain and the pool is empty. */
static inline bool
vn_mbuf_append(struct rte_mbuf *head, const uint8_t *bytes, uint32_t len)
{
	struct rte_mbuf *segment = head;

	head->pkt_len += len;
	for (uint32_t done = 0;;) {
		const uint32_t part = RTE_MIN(len - done, rte_pktmbuf_tailroom(segment));

		memcpy(rte_pktmbuf_mtod_offset(segment, void *, segment->data_len), bytes + done,
		       part);
		segment->data_len += part;
		done += part;
		if (likely(done == len))
			return true;
		segment = segment->next = rte_pktmbuf_alloc(head->pool);
		if (!segment)
			return false;
		head->nb_segs++;
	}
}

/* Free all but the first mbuf of a chain, which may then go back to its pool as it is. */
static inline void
vn_mbuf_unchain(struct rte_mbuf *head)
{
	rte_pktmbuf_free(head->next);
	head->next = NULL;
	head->nb_segs = 1;
}

#endif
