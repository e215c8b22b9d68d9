/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading in place, and copying from there to a ring or an mbuf. Built for each instruction set. */
#include "packet/mbuf.h"
#include "port.h"
#include "vecring/core/writer.h"

/* A longer burst would push its own first lines out of the cache, and keep other ports waiting. */
#define BURST_BYTES (128 << 10)

/*
 * Each header line says where the next one is, so reading only those is a chain of cache misses.
 * Frames of up to this many lines on average are fetched whole and ahead, which breaks the chain.
 * For longer ones it is better that their fetching overlaps their copying.
 */
#define MEDIUM_LINES 12

static VECRING_INLINE void
take_frame(struct vn_frame *frame, const uint8_t *data, uint32_t len, uint32_t origin)
{
	memcpy(frame->head, data, VN_HEAD_LEN);
	frame->len = len;
	frame->origin = origin;
	frame->data = data;
}

static VECRING_INLINE uint16_t
read_frames(struct vecring_rxq *rxq, struct vecring_reader *reader, uint32_t ready,
	    struct vn_frame *frames, struct vn_tally *result)
{
	const uint32_t max_len = atomic_load_explicit(&rxq->max_len, memory_order_relaxed);
	const struct vecring_cursor head = reader->ring->peer, tail = reader->ring->own;
	const bool medium = head.lines - tail.lines <= MEDIUM_LINES * (head.frames - tail.frames);
	struct vn_tally tally = {.longest = VECRING_LINE};
	struct vn_frame *frame = frames;

	while (reader->frames < ready) {
		uint32_t lens[VECRING_GROUP];
		const uint8_t *lines = NULL;

		if (ready - reader->frames >= VECRING_GROUP)
			lines = vecring_read_short_group(reader, lens, RTE_ETHER_HDR_LEN);
		if (lines) {
#pragma GCC unroll 4
			for (size_t i = 0; i < VECRING_GROUP; i++)
				take_frame(frame++, lines + i * VECRING_LINE, lens[i], 0);
			tally.bytes += lens[0] + lens[1] + lens[2] + lens[3];
			continue;
		}
		if (reader->left == 0 && tally.bytes >= BURST_BYTES)
			break;

		const uint32_t len = vecring_read_peek(reader);

		if (unlikely(len == 0))
			break;

		const struct vecring_desc desc = vecring_read_details(reader);

		if (medium)
			vecring_read_prefetch_past(reader, len);
		if (unlikely(len > max_len)) {
			vecring_count(&rxq->counters, VECRING_OVERSIZE, 1);
		} else if (unlikely(len < RTE_ETHER_HDR_LEN || desc.flags == VECRING_DESC_ORIGIN)) {
			vecring_count(&rxq->counters, VECRING_MALFORMED, 1);
		} else {
			take_frame(frame++, reader->next, len, vecring_origin(desc));
			vn_tally_add(&tally, len);
		}
		vecring_read_advance(reader, len);
	}
	if (tally.longest == VECRING_LINE &&
	    reader->end - reader->next >= reader->next - reader->start)
		tally.lookahead = reader->next - reader->start;
	*result = tally;
	return frame - frames;
}

static void
release(void *queue)
{
	struct vecring_rxq *rxq = queue;

	vecring_read_end_claim(&rxq->reader);
	vecring_queue_leave(&rxq->queue);
}

static uint16_t
read_burst(void *queue, struct vn_frame *frames, uint16_t wanted, struct vn_tally *tally)
{
	struct vecring_rxq *rxq = queue;
	struct vecring_reader reader;
	const uint32_t ready = vecring_queue_read_begin(&rxq->queue, &reader, wanted);
	uint16_t count;

	if (ready == 0)
		return 0;
	count = read_frames(rxq, &reader, ready, frames, tally);
	vecring_read_claim(&reader);
	rxq->reader = reader;
	vecring_check_node(rxq->port, &rxq->node_checked);
	vecring_count(&rxq->counters, VECRING_PACKETS, count);
	vecring_count(&rxq->counters, VECRING_BYTES, tally->bytes);
	if (unlikely(count == 0))
		release(rxq);
	return count;
}

/* Part of a frame's first line, with its head in place of the sender's. */
static VECRING_INLINE vecring_vector
load_first_line(const struct vn_frame *frame, size_t offset)
{
	const __m128i *head = (const __m128i *)frame->head;
	const uint8_t *data = frame->data;

	static_assert(VN_HEAD_LEN == sizeof(*head) + 2, "one vector and one word");
	if (offset >= 2 * sizeof(*head))
		return vecring_vector_load(data + offset);

	const __m128i second =
		_mm_blend_epi16(_mm_loadu_si128((const __m128i *)data + 1), head[1], 1);

#if defined(VECRING_BUILD_AVX512)
	return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(second, head[0])),
				  _mm256_loadu_si256((const __m256i *)data + 1), 1);
#elif defined(VECRING_BUILD_AVX2)
	return _mm256_set_m128i(second, head[0]);
#else
	return offset == 0 ? head[0] : second;
#endif
}

/* Copy the first 1 to 64 bytes, and zero the rest of the line. */
static VECRING_INLINE void
copy_first_line(uint8_t *to, const struct vn_frame *frame, size_t len, bool stream)
{
	const uint8_t *keep = vecring_line_mask(len);
	vecring_vector line[VECRING_LINE / sizeof(vecring_vector)];

	for (size_t i = 0; i < RTE_DIM(line); i++)
		line[i] = load_first_line(frame, i * sizeof(*line)) &
			  vecring_vector_load(keep + i * sizeof(*line));
	for (size_t i = 0; i < RTE_DIM(line); i++)
		vecring_vector_store(to + i * sizeof(*line), line[i], stream);
}

static VECRING_INLINE void
copy_frame(uint8_t *to, const struct vn_frame *frame, size_t len, bool stream)
{
	copy_first_line(to, frame, RTE_MIN(len, VECRING_LINE), stream);
	if (len > VECRING_LINE)
		vecring_copy_in(to + VECRING_LINE, frame->data + VECRING_LINE, len - VECRING_LINE,
				stream);
}

/* Returns false, with the mbuf raw again, if the pool runs dry. */
static __rte_noinline bool
copy_to_chain(struct rte_mbuf *mbuf, const struct vn_frame *frame)
{
	/* The head may stand for bytes before the sender's first, which must not be read. */
	mbuf->pkt_len = mbuf->data_len = VN_HEAD_LEN;
	memcpy(rte_pktmbuf_mtod(mbuf, void *), frame->head, VN_HEAD_LEN);
	if (vn_mbuf_append(mbuf, frame->data + VN_HEAD_LEN, frame->len - VN_HEAD_LEN))
		return true;
	vn_mbuf_unchain(mbuf);
	return false;
}

static uint16_t
to_mbufs(void *queue, struct vn_frame *const *frames, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vecring_rxq *rxq = queue;
	const __m128i rearm = _mm_cvtsi64_si128((int64_t)rxq->rearm);
	const uint32_t room = rxq->room;

	if (unlikely(rte_mempool_get_bulk(rxq->pool, (void **)mbufs, count) < 0))
		return 0;
	vn_mbufs_prefetch_to_write(mbufs, count);
	for (uint16_t i = 0; i < count; i++) {
		const struct vn_frame *frame = frames[i];
		const uint32_t len = frame->len;
		uint8_t *data = vn_mbuf_arm(mbufs[i], rearm, len);

		if (likely(vecring_padded(len) <= room)) {
			copy_frame(data, frame, len, false);
		} else if (!copy_to_chain(mbufs[i], frame)) {
			rte_mempool_put_bulk(rxq->pool, (void **)mbufs + i, count - i);
			return i;
		}
		if (unlikely(frame->origin))
			vecring_set_origin(mbufs[i], frame->origin);
	}
	return count;
}

static VECRING_INLINE bool
write_short_group(struct vecring_writer *writer, struct vn_frame *const frames[VECRING_GROUP],
		  uint64_t *bytes)
{
	const uint32_t lens[] = {frames[0]->len, frames[1]->len, frames[2]->len, frames[3]->len};
	uint8_t *lines;

	if (((lens[0] - 1) | (lens[1] - 1) | (lens[2] - 1) | (lens[3] - 1)) >= VECRING_LINE)
		return false;
	lines = vecring_write_short_header(writer, lens);
	if (!lines)
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++)
		copy_first_line(lines + i * VECRING_LINE, frames[i], lens[i], writer->stream);
	*bytes += lens[0] + lens[1] + lens[2] + lens[3];
	return true;
}

static VECRING_INLINE uint16_t
write_frames(struct vecring_txq *txq, struct vecring_ring *ring, struct vn_frame *const *frames,
	     size_t count, uint64_t *taken_bytes, bool stream)
{
	uint64_t bytes = 0, refused_bytes = 0;
	struct vecring_writer writer;
	__m128i descs[VECRING_GROUP];
	size_t taken = 0;

	vecring_write_begin(&writer, ring, descs, stream);
	while (taken < count) {
		if (writer.used == 0 && count - taken >= VECRING_GROUP &&
		    write_short_group(&writer, frames + taken, &bytes)) {
			taken += VECRING_GROUP;
			continue;
		}

		const uint32_t len = frames[taken]->len;

		if (unlikely(len > ring->max_frame)) {
			vecring_count(&txq->counters, VECRING_OVERSIZE, 1);
			refused_bytes += len;
		} else if (likely(vecring_write_fits(&writer, len))) {
			copy_frame(vecring_write_frame(&writer, (struct vecring_desc){.len = len}),
				   frames[taken], len, stream);
			bytes += len;
		} else {
			break;
		}
		taken++;
	}
	vecring_publish(txq, &writer, bytes);
	*taken_bytes = bytes + refused_bytes;
	return taken;
}

static uint16_t
write_burst(void *queue, struct vn_frame *const *frames, uint16_t count, uint64_t *bytes)
{
	struct vecring_txq *txq = queue;
	struct vecring_ring *ring = vecring_queue_enter(&txq->queue);
	uint16_t taken = 0;

	*bytes = 0;
	if (likely(ring)) {
		const uint32_t start = ring->own.lines;

		taken = txq->tuner.stream ? write_frames(txq, ring, frames, count, bytes, true)
					  : write_frames(txq, ring, frames, count, bytes, false);
		vecring_tuner_add(&txq->tuner, ring->own.lines - start, ring->lines);
		vecring_check_node(txq->port, &txq->node_checked);
	}
	vecring_queue_leave(&txq->queue);
	return taken;
}

static uint32_t
unread(void *queue)
{
	return vecring_queue_unread(&((struct vecring_txq *)queue)->queue);
}

const struct vn_frame_ops VECRING_ISA_NAME(vecring_in_place) = {
	.read = read_burst,
	.release = release,
	.to_mbufs = to_mbufs,
	.write = write_burst,
	.unread = unread,
};
