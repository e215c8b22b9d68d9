/* SPDX-License-Identifier: BSD-3-Clause */
#include "writer.h"

#include <sys/stat.h>
#include <unistd.h>

#define PIPE_PIECE (8 << 10)

struct chunk *
writer_take(struct writer *writer)
{
	void *chunk;

	return rte_ring_dequeue(writer->empty, &chunk) == 0 ? chunk : NULL;
}

void
writer_queue(struct writer *writer, struct chunk *chunk)
{
	rte_ring_enqueue(writer->full, chunk);
	sem_post(&writer->queued);
}

bool
writer_is_idle(const struct writer *writer)
{
	return rte_ring_empty(writer->full);
}

static void
fail(struct writer *writer, size_t torn_bytes)
{
	const struct vn_output *output = &writer->output;

	writer->failed = true;
	vn_log("cannot write %s: %m; stopping", output->path);
	/* Take back the torn record. On a pipe this fails, but then nobody is reading. */
	if (torn_bytes > 0 &&
	    ftruncate(output->fd, lseek(output->fd, 0, SEEK_CUR) - (off_t)torn_bytes) < 0 &&
	    errno != EINVAL)
		vn_log("%s ends in part of a record: %m", output->path);
	vn_stop(writer->rt);
}

static void
write_block(struct writer *writer, const void *data, size_t len)
{
	size_t done = writer->failed ? len : vn_output_write(&writer->output, data, len);

	if (done < len)
		fail(writer, done);
}

static size_t
write_pieces(struct writer *writer, const struct chunk *chunk)
{
	size_t done = 0;

	while (done < chunk->len) {
		size_t piece = RTE_MIN(chunk->len - done, writer->piece);
		size_t written = vn_output_write(&writer->output, chunk->data + done, piece);

		writer->backlog -= (int64_t)written;
		done += written;
		if (written < piece)
			break;
	}
	return done;
}

/* Returns how many of its records reached the file whole. */
static uint32_t
write_chunk(struct writer *writer, const struct chunk *chunk)
{
	size_t done = write_pieces(writer, chunk), whole = 0;
	uint32_t records = 0;

	if (done == chunk->len)
		return chunk->records;
	for (; whole + format_record_size(chunk->data + whole, writer->format) <= done; records++)
		whole += format_record_size(chunk->data + whole, writer->format);
	fail(writer, done - whole);
	return records;
}

static void *
run(void *context)
{
	struct writer *writer = context;

	for (;;) {
		struct chunk *chunk;

		while (sem_wait(&writer->queued) < 0)
			;
		if (rte_ring_dequeue(writer->full, (void **)&chunk) < 0)
			return NULL; /* a post with no chunk is writer_finish() */

		uint32_t written =
			writer->failed || writer->rt->hurrying ? 0 : write_chunk(writer, chunk);

		vn_count(&writer->written, written);
		vn_count(&writer->dropped, chunk->records - written);
		chunk->len = 0;
		chunk->records = 0;
		rte_ring_enqueue(writer->empty, chunk);
	}
}

int
writer_start(struct writer *writer, struct vn_runtime *rt, const void *header, size_t len)
{
	struct stat file;
	int ret;

	writer->rt = rt;
	writer->chunks = calloc(CHUNK_COUNT, sizeof(struct chunk));
	writer->empty = rte_ring_create("empty_chunks", CHUNK_COUNT, SOCKET_ID_ANY,
					RING_F_EXACT_SZ | RING_F_SP_ENQ);
	writer->full = rte_ring_create("full_chunks", CHUNK_COUNT, SOCKET_ID_ANY,
				       RING_F_EXACT_SZ | RING_F_SC_DEQ);
	if (!writer->chunks || !writer->empty || !writer->full)
		return vn_failure("out of memory for %d MiB of buffers",
				  CHUNK_COUNT * CHUNK_SIZE >> 20);
	for (unsigned int i = 0; i < CHUNK_COUNT; i++)
		rte_ring_enqueue(writer->empty, &writer->chunks[i]);
	sem_init(&writer->queued, 0, 0);

	ret = vn_output_open(&writer->output);
	if (ret < 0)
		return ret;
	writer->piece = CHUNK_SIZE;
	if (fstat(writer->output.fd, &file) == 0 &&
	    (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
		writer->piece = PIPE_PIECE;
	write_block(writer, header, len);
	if (writer->failed)
		return -EIO;
	return vn_thread_start(rt, &writer->thread, "vecnet-writer", run, writer);
}

int
writer_finish(struct writer *writer, const void *trailer, size_t len)
{
	int ret;

	sem_post(&writer->queued);
	pthread_join(writer->thread, NULL);
	write_block(writer, trailer, len);
	free(writer->chunks);
	ret = vn_output_close(&writer->output);
	return writer->failed || writer->dropped > 0 ? -EIO : ret;
}
