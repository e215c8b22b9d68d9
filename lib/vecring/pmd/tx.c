/* SPDX-License-Identifier: BSD-3-Clause */

/* Transmit: mbufs into the ring. Built once for each instruction set. */
#include "port.h"

#include "vecring/core/clock.h"
#include "vecring/core/writer.h"

/* Whether an mbuf is one piece with "bytes" readable, so that it can be copied in whole lines. */
static VECRING_INLINE bool
is_flat(const struct rte_mbuf *mbuf, size_t bytes)
{
	return mbuf->nb_segs == 1 && mbuf->data_off + bytes <= mbuf->buf_len;
}

/* Whether an mbuf can go straight back into "pool". */
static VECRING_INLINE bool
is_plain(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	return mbuf->pool == pool && rte_mbuf_refcnt_read(mbuf) == 1 && RTE_MBUF_DIRECT(mbuf);
}

static bool
segments_add_up(const struct rte_mbuf *mbuf)
{
	uint32_t len = 0;

	for (const struct rte_mbuf *segment = mbuf; segment; segment = segment->next)
		len += segment->data_len;
	return len == mbuf->pkt_len;
}

/* Segments start anywhere in a line, which rules out non-temporal stores. */
static __rte_noinline void
gather(uint8_t *lines, const struct rte_mbuf *mbuf)
{
	size_t padding = vecring_padded(mbuf->pkt_len) - mbuf->pkt_len;

	for (; mbuf; mbuf = mbuf->next)
		lines = mempcpy(lines, rte_pktmbuf_mtod(mbuf, const void *), mbuf->data_len);
	memset(lines, 0, padding);
}

struct burst {
	struct vecring_writer writer;
	const struct rte_mempool *pool;
	bool all_plain;
	uint64_t bytes;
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
		if (unlikely(lens[i] - 1 >= VECRING_LINE || !is_flat(mbuf, VECRING_LINE) ||
			     !is_plain(mbuf, burst->pool)))
			return false;
	}
	if (!vecring_write_short_group(&burst->writer, frames, lens))
		return false;
	burst->bytes += lens[0] + lens[1] + lens[2] + lens[3];
	return true;
}

/* Returns false if the ring is full. A frame that could never be sent is taken and counted. */
static VECRING_INLINE bool
send_one(struct vecring_txq *txq, struct burst *burst, const struct rte_mbuf *mbuf)
{
	struct vecring_writer *writer = &burst->writer;
	uint32_t len = mbuf->nb_segs == 1 ? mbuf->data_len : mbuf->pkt_len;
	bool flat = is_flat(mbuf, vecring_padded(len));

	if (unlikely(len > writer->ring->max_frame)) {
		vecring_count(&txq->counters, VECRING_OVERSIZE, 1);
	} else if (unlikely(len == 0 || (!flat && !segments_add_up(mbuf)))) {
		vecring_count(&txq->counters, VECRING_MALFORMED, 1);
	} else if (likely(vecring_write_fits(writer, len))) {
		uint8_t *lines = vecring_write_frame(writer, (struct vecring_desc){.len = len});

		if (likely(flat))
			vecring_copy_in(lines, rte_pktmbuf_mtod(mbuf, const uint8_t *), len,
					writer->stream);
		else
			gather(lines, mbuf);
		burst->bytes += len;
	} else {
		return false;
	}
	burst->all_plain &= flat && is_plain(mbuf, burst->pool);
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
	vecring_count(&txq->counters, VECRING_PACKETS, burst.writer.frames);
	vecring_count(&txq->counters, VECRING_BYTES, burst.bytes);
	if (stream)
		vecring_count(&txq->counters, VECRING_STREAMED, burst.writer.frames);
	vecring_write_end(&burst.writer);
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
		if (txq->store == VECRING_STORE_AUTO &&
		    unlikely(
			    vecring_tuner_count(&txq->tuner, ring->own.lines - start, ring->lines)))
			vecring_tuner_lap(&txq->tuner, vecring_now());
	}
	vecring_queue_leave(&txq->queue);
	return taken;
}
