/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The buffers. A worker fills a chunk with whole records, just as they will be in the file, and
 * queues it; the writer sends it out and gives it back. That is a frame's only copy.
 *
 * Direct I/O needs bytes to lie at the same offset in a page as in the file, so each chunk's
 * records start where the file will then end.
 */
#ifndef CAPTURE_CHUNK_H
#define CAPTURE_CHUNK_H

#include <semaphore.h>

#include <rte_mbuf.h>
#include <rte_ring.h>

#include "packet/either.h"
#include "packet/savefile.h"

#define PAGE 4096

struct chunk {
	uint8_t *start, *end; /* of its records. The page before the start is spare. */
	uint8_t *limit;
	uint8_t *last_record;
	uint8_t *memory;
	uint32_t records;
	uint64_t last_stamp;
	struct chunk *next; /* among those that the flight recorder holds */
};

struct chunks {
	size_t size; /* of each */
	unsigned int count;
	unsigned int keepable; /* how many the flight recorder may hold */
	struct chunk *all;
	uint8_t *memory; /* of them all */
	struct rte_ring *empty, *full;
	struct rte_ring *warm; /* a few empty ones that are taken first, and so stay in the cache */
	sem_t queued;
	unsigned int populated;

	/*
	 * Chunks come back whole, which on a slow pipe is so seldom that a sender would take us for
	 * dead. So workers stop short of the last ones, and then take frames as bytes go out.
	 */
	int64_t backlog_limit;
	_Atomic int64_t backlog; /* bytes stored and not yet written */

	_Atomic uint32_t bytes_queued; /* these two wrap; their sum is where the file will end */
	_Atomic uint32_t bytes_added;  /* by the writer, to start a file or name an interface */
};

/* "kept" more bytes are for the flight recorder. */
int chunks_create(struct chunks *chunks, size_t buffered, size_t kept);
void chunks_free(struct chunks *chunks);

/* Fault one more in, so that no worker has to. Returns false when all are. */
bool chunks_populate(struct chunks *chunks);

/* An empty chunk, or NULL if the writer has them all. */
struct chunk *chunk_take(struct chunks *chunks);
void chunk_queue(struct chunks *chunks, struct chunk *chunk);
void chunk_release(struct chunks *chunks, struct chunk *chunk);

static inline bool
chunks_have_empty(const struct chunks *chunks)
{
	return !rte_ring_empty(chunks->warm) || !rte_ring_empty(chunks->empty);
}

static inline size_t
chunk_len(const struct chunk *chunk)
{
	return chunk->end - chunk->start;
}

/* A frame is copied in steps of this, where its buffer allows. */
#define COPY_STEP 64

static __rte_always_inline void
chunk_copy_frame(uint8_t *to, union vn_packet packet, uint32_t len, bool in_place)
{
	if (in_place) {
		if (likely(len <= COPY_STEP))
			memcpy(to, packet.frame->data, COPY_STEP);
		else
			memcpy(to, packet.frame->data, len);
		return;
	}

	const struct rte_mbuf *mbuf = packet.mbuf;
	const void *data = rte_pktmbuf_mtod(mbuf, const void *);

	if (likely(len <= COPY_STEP && len <= mbuf->data_len &&
		   mbuf->data_off + COPY_STEP <= mbuf->buf_len))
		memcpy(to, data, COPY_STEP);
	else if (likely(len <= mbuf->data_len))
		memcpy(to, data, len);
	else
		rte_pktmbuf_read(mbuf, 0, len, to);
}

/* Store frames that differ only in their bytes, as far as there is room. Returns how many. */
static __rte_always_inline unsigned int
chunk_store(struct chunk *chunk, enum format format, struct record record, uint32_t snap_length,
	    const union vn_packet *packets, unsigned int count, bool in_place)
{
	const uint8_t *limit = chunk->limit - FORMAT_RECORD_OVERHEAD - COPY_STEP;
	uint8_t *to = chunk->end, *last = chunk->last_record;
	unsigned int stored = 0;

	for (; stored < count; stored++) {
		const union vn_packet packet = packets[stored];

		record.len = vn_packet_len(packet, in_place);
		record.stored_len = RTE_MIN(record.len, snap_length);
		if (unlikely(limit - to < (ptrdiff_t)record.stored_len))
			break;
		last = to;
		chunk_copy_frame(to + vn_format_frame_offset(format), packet, record.stored_len,
				 in_place);
		to = vn_format_record(to, format, &record);
	}
	chunk->end = to;
	chunk->last_record = last;
	chunk->records += stored;
	chunk->last_stamp = record.time;
	return stored;
}

#endif
