/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The thread that writes, so that no worker waits for a disk or a pipe. Workers fill chunks with
 * whole records and queue them; the writer sends each out and gives it back.
 */
#ifndef CAPTURE_WRITER_H
#define CAPTURE_WRITER_H

#include <rte_ring.h>

#include "format.h"
#include "runtime/runtime.h"

#define CHUNK_SIZE (MAX_SNAP_LENGTH + FORMAT_RECORD_OVERHEAD)
#define CHUNK_COUNT 144

/*
 * Chunks come back whole, which on a slow pipe is so seldom that a sender would take us for dead.
 * So workers stop short of the last chunks, and then take frames as bytes go out.
 */
#define BACKLOG_LIMIT (32 << 20)

struct chunk {
	size_t len;
	uint32_t records;
	uint8_t data[CHUNK_SIZE];
};

struct writer {
	struct vn_runtime *rt;
	struct vn_output output;
	enum format format;

	struct chunk *chunks;
	struct rte_ring *empty, *full;
	sem_t queued;
	pthread_t thread;

	size_t piece;            /* written at a time */
	_Atomic int64_t backlog; /* bytes stored and not yet written */
	_Atomic bool failed;
	_Atomic uint64_t written, dropped; /* records */
};

/* Create the file, write "header" to it and start the thread. */
int writer_start(struct writer *writer, struct vn_runtime *rt, const void *header, size_t len);

/* An empty chunk, or NULL if the writer has them all. */
struct chunk *writer_take(struct writer *writer);

void writer_queue(struct writer *writer, struct chunk *chunk);

/* Whether nothing is waiting to be written. */
bool writer_is_idle(const struct writer *writer);

/* Write all that is queued and then "trailer". Fails if any record could not be written. */
int writer_finish(struct writer *writer, const void *trailer, size_t len);

#endif
