/* SPDX-License-Identifier: BSD-3-Clause */

/* Transmit: mbufs into the ring. Built once for each instruction set. */
#include "offload.h"

#include "vecring/core/writer.h"

/* Whether an mbuf goes as it is, in whole lines: one piece, with "bytes" readable. */
static VECRING_INLINE bool
is_flat(const struct rte_mbuf *mbuf, size_t bytes)
{
	return mbuf->nb_segs == 1 && !(mbuf->ol_flags & VECRING_TX_OFFLOAD_FLAGS) &&
	       mbuf->data_off + bytes <= mbuf->buf_len;
}

/* Whether an mbuf can go straight back into "pool". */
static VECRING_INLINE bool
is_plain(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	return mbuf->pool == pool && rte_mbuf_refcnt_read(mbuf) == 1 && RTE_MBUF_DIRECT(mbuf);
}

static_assert(offsetof(struct rte_mbuf, nb_segs) == offsetof(struct rte_mbuf, refcnt) + 2,
	      "nb_segs follows refcnt");

/*
 * Both of the above for one line, in as few tests as can be: they
 * are most of a short frame's cost.
 */
static VECRING_INLINE bool
is_short_and_plain(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	const uint64_t special =
		VECRING_TX_OFFLOAD_FLAGS | RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL;
	uint32_t counts;

	memcpy(&counts, (const char *)mbuf + offsetof(struct rte_mbuf, refcnt), sizeof(counts));
	return mbuf->data_len - 1U < VECRING_LINE && counts == (1 << 16 | 1) &&
	       mbuf->pool == pool && !(mbuf->ol_flags & special) &&
	       mbuf->data_off + VECRING_LINE <= mbuf->buf_len;
}

struct burst {
	struct vecring_writer writer;
	const struct rte_mempool *pool;
	bool all_plain;
	uint64_t bytes;
	uint16_t origin_flags, origin_port; /* 0 unless the frames are mirrored */
};

static VECRING_INLINE bool
send_short_group(struct burst *burst, struct rte_mbuf *const mbufs[VECRING_GROUP])
{
	const uint8_t *frames[VECRING_GROUP];
	uint32_t lens[VECRING_GROUP];

#pragma GCC unroll 4
	for (unsigned int i = 0; i < VECRING_GROUP; i++) {
		const struct rte_mbuf *mbuf = mbufs[i];

		lens[i] = mbuf->data_len;
		frames[i] = rte_pktmbuf_mtod(mbuf, const uint8_t *);
		if (unlikely(!is_short_and_plain(mbuf, burst->pool)))
			return false;
	}
	if (!vecring_write_short_group(&burst->writer, frames, lens))
		return false;
	burst->bytes += lens[0] + lens[1] + lens[2] + lens[3];
	return true;
}

/* A chain, an offload or a bad mbuf. One that could never be sent is taken and counted. */
static __rte_noinline bool
send_slow(struct vecring_txq *txq, struct burst *burst, const struct rte_mbuf *mbuf)
{
	struct vecring_writer *writer = &burst->writer;
	struct vecring_tx_plan plan;
	enum vecring_queue_counter verdict = vecring_tx_plan(&plan, mbuf, writer->ring);
	/* All of an mbuf's frames go in at once. This may count one header line too many. */
	size_t bytes =
		(plan.frames - 1) * vecring_padded(plan.desc.len) + vecring_padded(plan.last_len) +
		(size_t)RTE_ALIGN_CEIL(plan.frames, VECRING_GROUP) / VECRING_GROUP * VECRING_LINE;

	if (verdict == VECRING_PACKETS && bytes > (size_t)writer->ring->lines * VECRING_LINE)
		verdict = VECRING_OVERSIZE;
	if (verdict != VECRING_PACKETS) {
		vecring_count(&txq->counters, verdict, 1);
		return true;
	}
	if (!vecring_write_has_room(writer, bytes))
		return false;
	if (plan.desc.flags)
		vecring_count(&txq->counters, VECRING_OFFLOADED, 1);
	plan.desc.flags |= burst->origin_flags;
	plan.desc.origin_port = burst->origin_port;
	for (uint32_t i = 0; i < plan.frames; i++) {
		if (i == plan.frames - 1)
			plan.desc.len = plan.last_len;
		vecring_tx_build(&plan, mbuf, i, vecring_write_frame(writer, plan.desc),
				 plan.desc.len);
		burst->bytes += plan.desc.len;
	}
	return true;
}

/* Returns false if the ring is full. */
static VECRING_INLINE bool
send_one(struct vecring_txq *txq, struct burst *burst, const struct rte_mbuf *mbuf)
{
	struct vecring_writer *writer = &burst->writer;
	const bool stream = writer->stream;
	const uint32_t len = mbuf->data_len;
	const struct vecring_desc desc = {
		.len = len, .flags = burst->origin_flags, .origin_port = burst->origin_port};

	if (unlikely(len - 1 >= writer->ring->max_frame || !is_flat(mbuf, vecring_padded(len)))) {
		/* Handing out a copy lets the real one stay in registers. */
		struct burst copy = *burst;
		bool taken = send_slow(txq, &copy, mbuf);

		*burst = copy;
		writer->stream = stream;
		burst->origin_flags = desc.flags;
		burst->origin_port = desc.origin_port;
		burst->all_plain = false;
		return taken;
	}
	if (unlikely(!vecring_write_fits(writer, len)))
		return false;
	vecring_copy_in(vecring_write_frame(writer, desc), rte_pktmbuf_mtod(mbuf, const uint8_t *),
			len, stream);
	burst->bytes += len;
	burst->all_plain &= is_plain(mbuf, burst->pool);
	return true;
}

static VECRING_INLINE uint16_t
send_burst(struct vecring_txq *txq, struct vecring_ring *ring, struct rte_mbuf **mbufs,
	   unsigned int count, bool stream)
{
	struct rte_mempool *pool = mbufs[0]->pool;
	struct burst burst = {.pool = pool, .all_plain = true};
	__m128i descs[VECRING_GROUP];
	unsigned int taken = 0;

	vecring_write_begin(&burst.writer, ring, descs, stream);
	while (taken < count) {
		if (burst.writer.used == 0 && count - taken >= VECRING_GROUP &&
		    send_short_group(&burst, mbufs + taken))
			taken += VECRING_GROUP;
		else if (send_one(txq, &burst, mbufs[taken]))
			taken++;
		else
			break;
	}
	if (taken == 0)
		return 0;

	/* Freeing first gives the stores time to finish before the fences of publishing. */
	if (likely(burst.all_plain))
		rte_mempool_put_bulk(pool, (void **)mbufs, taken);
	else
		rte_pktmbuf_free_bulk(mbufs, taken);
	vecring_publish(txq, &burst.writer, burst.bytes);
	return taken;
}

uint16_t
VECRING_ISA_NAME(vecring_tx)(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	struct vecring_txq *txq = queue;
	struct vecring_ring *ring = vecring_queue_enter(&txq->queue);
	uint16_t taken = 0;

	if (likely(ring && count > 0)) {
		uint32_t start = ring->own.lines;

		if (txq->tuner.stream)
			taken = send_burst(txq, ring, mbufs, count, true);
		else
			taken = send_burst(txq, ring, mbufs, count, false);
		vecring_tuner_add(&txq->tuner, ring->own.lines - start, ring->lines);
		vecring_check_node(txq->port, &txq->node_checked);
	}
	vecring_queue_leave(&txq->queue);
	return taken;
}

uint16_t
VECRING_ISA_NAME(vecring_mirror)(struct vecring_txq *txq, struct rte_mbuf *const *mbufs,
				 uint16_t count, uint32_t origin)
{
	struct vecring_ring *ring = vecring_queue_enter(&txq->queue);
	struct burst burst = {0};
	__m128i descs[VECRING_GROUP];
	uint16_t taken = 0;

	if (ring) {
		const uint32_t start = ring->own.lines;

		if (ring->features & VECRING_FEATURE_ORIGIN) {
			burst.origin_flags = origin >> VECRING_ORIGIN_SHIFT;
			burst.origin_port = RTE_PMD_VECRING_ORIGIN_PORT(origin);
		}
		vecring_write_begin(&burst.writer, ring, descs, txq->tuner.stream);
		while (taken < count && send_one(txq, &burst, mbufs[taken]))
			taken++;
		if (taken > 0)
			vecring_publish(txq, &burst.writer, burst.bytes);
		vecring_tuner_add(&txq->tuner, ring->own.lines - start, ring->lines);
	}
	vecring_queue_leave(&txq->queue);
	return taken;
}
