/* SPDX-License-Identifier: BSD-3-Clause */

/*
 *   recorder.c   workers: receive, stamp, filter, and copy into chunks
 *   writer.c     the thread that takes chunks, and the flight recorder
 *   files.c      which file each record goes to, and what a file starts and ends with
 *   finished.c   -z: the command for each finished file
 *   sink.c       the system calls
 *   summary.c    lines in place of a file
 */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "chunk.h"
#include "files.h"
#include "filter/filter.h"
#include "finished.h"
#include "interfaces.h"
#include "stamp.h"

/* What the tasks of one worker share, so that its records are in the order of their stamps. */
struct recorder {
	alignas(RTE_CACHE_LINE_SIZE) struct chunk *chunk;
	uint64_t flush_at;
	struct stamper stamper;
	_Atomic uint64_t seen, filtered, dropped;
};

struct writer {
	pthread_t thread;
	_Atomic bool ending, failed;
	_Atomic uint64_t written, dropped, discarded; /* records */

	/* The flight recorder's chunks, oldest first. */
	struct chunk *held, **held_end;
	size_t held_bytes, held_count;
	uint64_t next_dump;
	_Atomic bool triggered, asked;
	sem_t answered;
	uint64_t dumped; /* records, in the last dump that was asked for */
	char dumped_to[PATH_MAX];
};

struct capture {
	struct recorder recorders[RTE_MAX_LCORE];
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t claimed, stored; /* towards "count" */
	alignas(RTE_CACHE_LINE_SIZE) struct chunks chunks;
	struct writer writer;
	struct files files;
	struct interfaces interfaces;

	char *path; /* NULL for summaries */
	uint64_t format, snap_length;
	uint64_t count; /* 0 for no limit */
	uint64_t buffer_mib, keep_mib, push_back;
	struct rotation rotation;
	struct finished finished;
	struct vn_filter *filter, *trigger;
	bool link_headers; /* in summaries */
	bool unused;
};

extern vn_counter_t drop_capture_full;

/* recorder.c: add a task for each receive queue. */
int recorder_plan(struct capture *capture, const struct vn_section *options);

/* For vn_workers_call(): queue the worker's chunk, however little it holds. */
void recorder_flush(void *context, unsigned int worker);

/* writer.c. Finishing writes all that is queued, and fails if any record could not be written. */
int writer_start(struct capture *capture);
int writer_finish(struct capture *capture);

/* Have the flight recorder write what it holds. The first waits for that. */
int writer_dump(struct capture *capture);
void writer_trigger(struct capture *capture);

/* summary.c: as files_write(). */
int summary_print(struct capture *capture, const struct chunk *chunk, uint32_t *printed);

#endif
