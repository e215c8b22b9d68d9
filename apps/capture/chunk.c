/* SPDX-License-Identifier: BSD-3-Clause */
#include "chunk.h"

#include <sys/mman.h>

#include "util/error.h"

#define SMALLEST (512UL << 10) /* holds the longest record */
#define LARGEST (2UL << 20)
#define WARM 2

static_assert(SMALLEST > MAX_SNAP_LENGTH + 4 * PAGE, "a record fits a chunk");

int
chunks_create(struct chunks *chunks, size_t buffered, size_t kept)
{
	const size_t share = RTE_MIN(buffered, kept ?: buffered) / 32;
	uint8_t *memory;

	chunks->size = RTE_MAX(RTE_MIN(rte_align64prevpow2(share), LARGEST), SMALLEST);
	/* A chunk is seldom quite full, and each worker has one in hand. */
	chunks->keepable = kept ? (kept + kept / 32) / chunks->size + 2 : 0;
	chunks->count = buffered / chunks->size + chunks->keepable + rte_lcore_count();
	chunks->backlog_limit = (int64_t)(buffered / 8 * 7);
	chunks->all = calloc(chunks->count, sizeof(*chunks->all));
	chunks->empty = rte_ring_create("empty_chunks", chunks->count, SOCKET_ID_ANY,
					RING_F_EXACT_SZ | RING_F_SP_ENQ);
	chunks->warm = rte_ring_create("warm_chunks", WARM, SOCKET_ID_ANY,
				       RING_F_EXACT_SZ | RING_F_SP_ENQ);
	chunks->full = rte_ring_create("full_chunks", chunks->count, SOCKET_ID_ANY,
				       RING_F_EXACT_SZ | RING_F_SC_DEQ);
	memory = mmap(NULL, chunks->count * chunks->size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!chunks->all || !chunks->empty || !chunks->warm || !chunks->full ||
	    memory == MAP_FAILED)
		return vn_failure("out of memory for %zu MiB of buffers: lower --buffer%s",
				  (buffered + kept) >> 20, kept ? " or --keep" : "");
	chunks->memory = memory;
	madvise(memory, chunks->count * chunks->size, MADV_HUGEPAGE);
	for (unsigned int i = 0; i < chunks->count; i++) {
		chunks->all[i].memory = memory + i * chunks->size;
		chunk_release(chunks, &chunks->all[i]);
	}
	sem_init(&chunks->queued, 0, 0);
	return 0;
}

void
chunks_free(struct chunks *chunks)
{
	munmap(chunks->memory, chunks->count * chunks->size);
	free(chunks->all);
}

bool
chunks_populate(struct chunks *chunks)
{
	if (chunks->populated == chunks->count)
		return false;
	madvise(chunks->memory + chunks->populated++ * chunks->size, chunks->size,
		MADV_POPULATE_WRITE);
	return true;
}

struct chunk *
chunk_take(struct chunks *chunks)
{
	struct chunk *chunk;
	uint8_t *start;

	if (rte_ring_dequeue(chunks->warm, (void **)&chunk) < 0 &&
	    rte_ring_dequeue(chunks->empty, (void **)&chunk) < 0)
		return NULL;
	start = chunk->memory + PAGE + (chunks->bytes_queued + chunks->bytes_added) % PAGE;
	/* The last page or so is for padding. */
	*chunk = (struct chunk){.start = start,
				.end = start,
				.limit = chunk->memory + chunks->size - PAGE -
					 FORMAT_RECORD_OVERHEAD,
				.memory = chunk->memory};
	return chunk;
}

void
chunk_queue(struct chunks *chunks, struct chunk *chunk)
{
	chunks->bytes_queued += chunk_len(chunk);
	rte_ring_enqueue(chunks->full, chunk);
	sem_post(&chunks->queued);
}

void
chunk_release(struct chunks *chunks, struct chunk *chunk)
{
	if (rte_ring_enqueue(chunks->warm, chunk) < 0)
		rte_ring_enqueue(chunks->empty, chunk);
}
