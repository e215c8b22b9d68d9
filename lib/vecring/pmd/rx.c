/* SPDX-License-Identifier: BSD-3-Clause */

/* Receive: the ring into mbufs. Built once for each instruction set. */
#include "offload.h"

#include "classify.h"
#include "packet/mbuf.h"
#include "vecring/core/reader.h"

/* A frame longer than one mbuf. Returns false, with "head" still raw, if the pool runs dry. */
static __rte_noinline bool
scatter(const struct vecring_rxq *rxq, struct rte_mbuf *head, const uint8_t *frame, uint32_t len)
{
	vn_mbuf_arm(head, _mm_cvtsi64_si128((int64_t)rxq->rearm), 0);
	if (!vn_mbuf_append(head, frame, len)) {
		vn_mbuf_unchain(head);
		return false;
	}
	for (struct rte_mbuf *segment = head->next; segment; segment = segment->next)
		segment->port = head->port;
	return true;
}

/* Take as many raw mbufs as the pool has, up to "count". */
static VECRING_INLINE uint32_t
allocate(struct vecring_rxq *rxq, struct rte_mbuf **mbufs, uint32_t count)
{
	while (count > 0 && unlikely(rte_mempool_get_bulk(rxq->pool, (void **)mbufs, count) < 0)) {
		vecring_count(&rxq->counters, VECRING_NO_MBUF, 1);
		count /= 2;
	}
	return count;
}

static VECRING_INLINE bool
describe(struct rte_mbuf *mbuf, struct vecring_desc desc)
{
	const uint32_t direction = desc.flags & VECRING_DESC_ORIGIN;

	if (desc.flags != direction && !vecring_rx_describe(mbuf, desc))
		return false;
	if (direction)
		vecring_set_origin(mbuf, vecring_origin(desc));
	return direction != VECRING_DESC_ORIGIN;
}

static VECRING_INLINE void
copy_short_group(struct rte_mbuf *const mbufs[VECRING_GROUP], __m128i rearm, const uint8_t *lines,
		 const uint32_t lens[VECRING_GROUP])
{
#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++)
		vecring_copy_line(vn_mbuf_arm(mbufs[i], rearm, lens[i]), lines + i * VECRING_LINE,
				  false);
}

/*
 * The same with packet types, whose work overlaps the wait for the ring's lines. Returns false if
 * it left any unknown.
 */
static VECRING_INLINE bool
copy_and_classify(struct rte_mbuf *const mbufs[VECRING_GROUP], __m128i rearm, const uint8_t *lines,
		  const uint32_t lens[VECRING_GROUP])
{
	const vecring_lanes len = {(int)lens[0], (int)lens[1], (int)lens[2], (int)lens[3]};
	__m128 keys[VECRING_GROUP];

#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++)
		keys[i] = vecring_load_key(lines + i * VECRING_LINE);

	const vecring_lanes types = vecring_classify(keys, len);
	/* For each frame: packet_type, pkt_len, data_len and 0. */
	__m128 fields[] = {(__m128)types, (__m128)len, (__m128)len, {0}};

	_MM_TRANSPOSE4_PS(fields[0], fields[1], fields[2], fields[3]);
#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++) {
		uint8_t *data = vn_mbuf_arm_fields(mbufs[i], rearm, (__m128i)fields[i]);

		vecring_copy_line(data, lines + i * VECRING_LINE, false);
		/* The peer may have changed the line since, so deliver what was classified. */
		_mm_storeu_ps((void *)(data + VECRING_KEY_OFFSET), keys[i]);
	}
	return _mm_movemask_ps((__m128)(types == 0)) == 0;
}

static VECRING_INLINE uint32_t
receive_ring(struct vecring_rxq *rxq, struct vecring_ring *ring, struct rte_mbuf **mbufs,
	     uint32_t wanted, uint64_t *total_bytes, bool ptypes)
{
	const uint32_t ready = allocate(rxq, mbufs, vecring_read_ready(ring, wanted));

	if (ready == 0)
		return 0;

	const uint32_t max_len = atomic_load_explicit(&rxq->max_len, memory_order_relaxed);
	const __m128i rearm = _mm_cvtsi64_si128((int64_t)rxq->rearm);
	uint32_t filled = 0, owned = ready;
	struct vecring_reader reader;
	bool classified = true;
	uint64_t bytes = 0;

	vecring_read_begin(&reader, ring);
	while (reader.frames < ready && filled < owned) {
		uint32_t lens[VECRING_GROUP];
		const uint8_t *lines = NULL;

		if (RTE_MIN(ready - reader.frames, owned - filled) >= VECRING_GROUP)
			lines = vecring_read_short_group(&reader, lens, RTE_ETHER_HDR_LEN);
		if (lines) {
			if (ptypes)
				classified &= copy_and_classify(mbufs + filled, rearm, lines, lens);
			else
				copy_short_group(mbufs + filled, rearm, lines, lens);
			bytes += lens[0] + lens[1] + lens[2] + lens[3];
			filled += VECRING_GROUP;
			continue;
		}

		uint32_t len = vecring_read_peek(&reader);

		if (unlikely(len == 0))
			break;

		const struct vecring_desc desc = vecring_read_details(&reader);
		if (len <= 2 * VECRING_LINE)
			vecring_read_prefetch_past(&reader, len + VECRING_LINE);

		/* It is a large frame's segments that must fit the MTU. */
		const uint32_t wire_len =
			desc.flags & VECRING_DESC_TSO ? desc.header_len + desc.segment_size : len;

		if (unlikely(wire_len > max_len || len < RTE_ETHER_HDR_LEN)) {
			vecring_count(&rxq->counters,
				      wire_len > max_len ? VECRING_OVERSIZE : VECRING_MALFORMED, 1);
			vecring_read_advance(&reader, len);
			continue;
		}
		if (likely(vecring_padded(len) <= rxq->room)) {
			vecring_copy_out(vn_mbuf_arm(mbufs[filled], rearm, len), reader.next, len);
		} else if (!scatter(rxq, mbufs[filled], reader.next, len)) {
			vecring_count(&rxq->counters, VECRING_NO_MBUF, 1);
			if (owned == filled + 1)
				break;
			/* The mbufs taken for later frames may be all that this one lacks. */
			rte_mempool_put_bulk(rxq->pool, (void **)mbufs + filled + 1,
					     owned - filled - 1);
			owned = filled + 1;
			continue;
		}
		vecring_read_advance(&reader, len);
		if (unlikely(desc.flags) && !describe(mbufs[filled], desc)) {
			vecring_count(&rxq->counters, VECRING_MALFORMED, 1);
			vn_mbuf_unchain(mbufs[filled]);
			continue;
		}
		classified = false;
		bytes += len;
		filled++;
	}
	vecring_read_end(&reader);
	if (unlikely(filled < owned))
		rte_mempool_put_bulk(rxq->pool, (void **)mbufs + filled, owned - filled);
	if (ptypes && !classified)
		vecring_set_ptypes(mbufs, filled);
	*total_bytes += bytes;
	return filled;
}

static VECRING_INLINE uint16_t
receive(struct vecring_rxq *rxq, struct rte_mbuf **mbufs, uint16_t wanted, bool ptypes)
{
	struct vecring_ring *first = vecring_queue_enter(&rxq->queue);
	uint64_t bytes = 0;
	uint32_t count = 0;

	if (likely(first)) {
		struct vecring_ring *ring = first->turn, *start = ring;

		/* Each call starts at another ring, so that a busy one cannot starve the rest. */
		first->turn = ring->sibling;
		do {
			count += receive_ring(rxq, ring, mbufs + count, wanted - count, &bytes,
					      ptypes);
			ring = ring->sibling;
		} while (ring != start && count < wanted);
	}
	vecring_queue_leave(&rxq->queue);
	if (count == 0)
		return 0;

	vecring_check_node(rxq->port, &rxq->node_checked);
	if (!atomic_load_explicit(&rxq->port->promiscuous, memory_order_relaxed))
		count = vecring_filter(rxq, mbufs, count, &bytes);
	vecring_count(&rxq->counters, VECRING_PACKETS, count);
	vecring_count(&rxq->counters, VECRING_BYTES, bytes);
	return count;
}

/* A function of its own, so that it takes no registers from the other. */
static __rte_noinline uint16_t
receive_with_ptypes(struct vecring_rxq *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	return receive(rxq, mbufs, wanted, true);
}

uint16_t
VECRING_ISA_NAME(vecring_rx)(void *queue, struct rte_mbuf **mbufs, uint16_t wanted)
{
	struct vecring_rxq *rxq = queue;

	if (atomic_load_explicit(&rxq->port->sets_ptypes, memory_order_relaxed))
		return receive_with_ptypes(rxq, mbufs, wanted);
	return receive(rxq, mbufs, wanted, false);
}
