/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that writes, so that no worker waits for a disk or a pipe. */
#include "capture.h"

#define GRACE (100 * VN_MS) /* for a period's last frames to come from the workers */
#define DUMP_GAP VN_SECOND  /* so that a stream of triggers does not make a file each */

static void
check(struct capture *capture, int ret)
{
	if (ret == 0)
		return;
	capture->writer.failed = true;
	vn_stop();
}

static void
write_chunk(struct capture *capture, struct chunk *chunk)
{
	struct writer *writer = &capture->writer;
	uint32_t written = 0;

	if (!writer->failed && !vn_hurrying())
		check(capture, capture->path ? files_write(capture, chunk, &written)
					     : summary_print(capture, chunk, &written));
	vn_count(&writer->written, written);
	vn_count(&writer->dropped, chunk->records - written);
	chunk_release(&capture->chunks, chunk);
}

static struct chunk *
take_oldest(struct writer *writer)
{
	struct chunk *chunk = writer->held;

	writer->held = chunk->next;
	if (!writer->held)
		writer->held_end = &writer->held;
	writer->held_bytes -= chunk_len(chunk);
	writer->held_count--;
	return chunk;
}

static void
hold(struct capture *capture, struct chunk *chunk)
{
	struct writer *writer = &capture->writer;

	*writer->held_end = chunk;
	writer->held_end = &chunk->next;
	writer->held_bytes += chunk_len(chunk);
	writer->held_count++;
	capture->chunks.backlog -= (int64_t)chunk_len(chunk);
}

static bool
has_more_than_it_keeps(const struct capture *capture)
{
	const struct writer *writer = &capture->writer;

	return writer->held_count > capture->chunks.keepable ||
	       (writer->held && writer->held_bytes - chunk_len(writer->held) >= capture->keep_mib
											<< 20);
}

static struct chunk *
next_full(struct capture *capture)
{
	void *chunk;

	return rte_ring_dequeue(capture->chunks.full, &chunk) == 0 ? chunk : NULL;
}

static void
write_held(struct capture *capture)
{
	struct writer *writer = &capture->writer;
	const uint64_t before = writer->written;

	if (!writer->failed)
		check(capture, files_open(capture, vn_clock(CLOCK_REALTIME)));
	while (writer->held) {
		struct chunk *chunk = take_oldest(writer);

		capture->chunks.backlog += (int64_t)chunk_len(chunk);
		write_chunk(capture, chunk);
	}
	check(capture, files_close(capture));
	if (!writer->failed)
		vn_log("wrote %" PRIu64 " frames to %s", writer->written - before,
		       capture->files.name);
}

static void
discard_oldest(struct capture *capture)
{
	struct chunk *oldest = take_oldest(&capture->writer);

	vn_count(&capture->writer.discarded, oldest->records);
	chunk_release(&capture->chunks, oldest);
}

static void
dump(struct capture *capture)
{
	struct writer *writer = &capture->writer;
	const bool asked = atomic_exchange(&writer->asked, false);
	const uint64_t before = writer->written;

	writer->triggered = false;
	if (!writer->ending) {
		vn_control_lock();
		vn_workers_call(recorder_flush, capture);
		vn_control_unlock();
	}
	for (unsigned int left = rte_ring_count(capture->chunks.full); left > 0; left--)
		hold(capture, next_full(capture));

	/* An empty file would only push a full one out of the ring. */
	const bool any = writer->held != NULL;

	if (any)
		write_held(capture);
	writer->next_dump = vn_now() + DUMP_GAP;
	if (asked) {
		writer->dumped = writer->written - before;
		snprintf(writer->dumped_to, PATH_MAX, "%s", any ? capture->files.name : "");
		sem_post(&writer->answered);
	}
}

/* Returns how long it can wait. */
static uint64_t
keep_recent(struct capture *capture)
{
	struct writer *writer = &capture->writer;
	const uint64_t now = vn_now();

	/* A trigger's frames are never the ones to give way. */
	if (writer->asked ||
	    (writer->triggered && (now >= writer->next_dump || has_more_than_it_keeps(capture)))) {
		dump(capture);
		return 0;
	}
	while (has_more_than_it_keeps(capture))
		discard_oldest(capture);
	return writer->triggered ? writer->next_dump - now : VN_SECOND;
}

/* Likewise. */
static uint64_t
rotate_by_clock(struct capture *capture)
{
	const uint64_t deadline = files_deadline(capture), now = vn_clock(CLOCK_REALTIME) - GRACE;

	if (deadline == VN_NEVER || capture->writer.failed || vn_stopping())
		return VN_SECOND;
	if (now < deadline)
		return RTE_MIN(deadline - now, (uint64_t)VN_SECOND);
	check(capture, files_begin_period(capture, now));
	return 0;
}

static void *
run(void *context)
{
	struct capture *capture = context;
	struct writer *writer = &capture->writer;

	for (;;) {
		const bool ending = writer->ending;
		struct chunk *chunk = next_full(capture);
		uint64_t wait = 0;

		if (chunk && capture->keep_mib)
			hold(capture, chunk);
		else if (chunk)
			write_chunk(capture, chunk);
		else if (ending)
			break;

		if (capture->keep_mib)
			wait = keep_recent(capture);
		else if (!chunk)
			wait = rotate_by_clock(capture);
		if (!chunk && !chunks_populate(&capture->chunks)) {
			const struct timespec until = vn_timespec(vn_now() + wait);

			sem_clockwait(&capture->chunks.queued, CLOCK_MONOTONIC, &until);
		}
	}
	/* What merely came last must not replace a file that somebody wanted. */
	while (writer->held && !writer->triggered && capture->rotation.ring &&
	       capture->rotation.made >= capture->rotation.file_count)
		discard_oldest(capture);
	if (writer->held)
		write_held(capture);
	return NULL;
}

int
writer_start(struct capture *capture)
{
	struct writer *writer = &capture->writer;
	int ret =
		chunks_create(&capture->chunks, capture->buffer_mib << 20, capture->keep_mib << 20)
			?: finished_start(&capture->finished);

	writer->held_end = &writer->held;
	sem_init(&writer->answered, 0, 0);
	if (ret == 0 && !capture->path)
		ret = sink_open(&capture->files.sink);
	else if (ret == 0 && !capture->keep_mib)
		ret = files_open(capture, vn_clock(CLOCK_REALTIME));
	return ret < 0 ? ret : vn_thread_start(&writer->thread, "vecnet-writer", run, capture);
}

int
writer_finish(struct capture *capture)
{
	struct writer *writer = &capture->writer;

	writer->ending = true;
	sem_post(&capture->chunks.queued);
	pthread_join(writer->thread, NULL);
	check(capture, files_close(capture));
	chunks_free(&capture->chunks);
	check(capture, finished_stop(&capture->finished));
	return writer->failed || writer->dropped > 0 ? -VN_FAILED : 0;
}

void
writer_trigger(struct capture *capture)
{
	if (!capture->writer.triggered && !atomic_exchange(&capture->writer.triggered, true))
		sem_post(&capture->chunks.queued);
}

int
writer_dump(struct capture *capture)
{
	struct writer *writer = &capture->writer;

	writer->asked = true;
	sem_post(&capture->chunks.queued);
	/* A command has the control lock. The writer needs it, and so do signals meanwhile. */
	vn_control_unlock();
	while (sem_wait(&writer->answered) < 0)
		;
	vn_control_lock();
	if (writer->failed)
		return vn_failure(
			"%s could not be written whole, and the capture is stopping: see its log",
			writer->dumped_to);
	return 0;
}
