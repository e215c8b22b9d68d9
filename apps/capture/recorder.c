/* SPDX-License-Identifier: BSD-3-Clause */

/* From a receive queue into the writer's chunks: filter, stamp, copy. */
#include "capture.h"

#define FLUSH_DELAY (20 * VN_MS)
#define WRITER_WAIT (500 * VN_US)
#define FLAT_SIZE MAX_SNAP_LENGTH

struct record_task {
	struct vn_task task;
	struct capture *capture;
	struct recorder *recorder;
	uint32_t interface;

	/* Frames that passed the filter and wait for a chunk. */
	uint64_t stamp;
	uint16_t next, count;
	struct rte_mbuf *mbufs[VN_MAX_BURST];
};

static bool
matches(const struct record_task *self, const struct rte_mbuf *mbuf)
{
	const struct vn_filter *filter = self->capture->filter;
	uint32_t len = RTE_MIN(mbuf->pkt_len, (uint32_t)FLAT_SIZE);

	return !filter ||
	       vn_filter_match(filter, rte_pktmbuf_read(mbuf, 0, len, self->recorder->flat), len,
			       mbuf->pkt_len);
}

/* Take up to "wanted" of the frames that -c still allows. All workers draw on the one count. */
static uint16_t
claim(struct record_task *self, uint16_t wanted)
{
	struct capture *capture = self->capture;
	uint64_t before = atomic_fetch_add(&capture->claimed, wanted);

	if (before + wanted < capture->count)
		return wanted;
	vn_stop(self->task.rt);
	return before < capture->count ? capture->count - before : 0;
}

static uint16_t
receive(struct record_task *self, uint16_t wanted)
{
	struct recorder *recorder = self->recorder;
	uint16_t received = vn_receive(self->task.rxq, self->mbufs, wanted), passed = 0, kept;

	if (received == 0)
		return 0;
	/* The wall clock can be set back, but a file's stamps should not go back with it. */
	self->stamp = RTE_MAX(vn_clock(CLOCK_REALTIME), recorder->last_stamp);
	recorder->last_stamp = self->stamp;

	for (uint16_t i = 0; i < received; i++) {
		if (matches(self, self->mbufs[i]))
			self->mbufs[passed++] = self->mbufs[i];
		else
			rte_pktmbuf_free(self->mbufs[i]);
	}
	kept = self->capture->count ? claim(self, passed) : passed;
	rte_pktmbuf_free_bulk(self->mbufs + kept, passed - kept);

	vn_count(&self->task.rxq->counters[VN_PAST_COUNT], passed - kept);
	vn_count(&recorder->filtered, received - passed);
	vn_count(&recorder->seen, received - passed + kept);
	self->next = 0;
	self->count = kept;
	return received;
}

static void
flush(struct recorder *recorder, struct writer *writer)
{
	if (recorder->chunk)
		writer_queue(writer, recorder->chunk);
	recorder->chunk = NULL;
}

/* Returns false if it needs a new chunk and the writer has them all. */
static bool
store(const struct record_task *self, const struct rte_mbuf *mbuf, int64_t *bytes)
{
	struct recorder *recorder = self->recorder;
	struct writer *writer = &self->capture->writer;
	const struct record record = {
		.interface = self->interface,
		.time = self->stamp,
		.stored_len = RTE_MIN(mbuf->pkt_len, (uint32_t)self->capture->snap_length),
		.len = mbuf->pkt_len,
	};
	struct chunk *chunk = recorder->chunk;
	uint8_t *frame;

	if (unlikely(!chunk || chunk->len + record.stored_len + FORMAT_RECORD_OVERHEAD >
				       sizeof(chunk->data))) {
		flush(recorder, writer);
		chunk = recorder->chunk = writer_take(writer);
		if (!chunk)
			return false;
		recorder->flush_at = vn_now() + FLUSH_DELAY;
	}

	uint8_t *start = chunk->data + chunk->len;
	ptrdiff_t size = format_record(start, writer->format, &record, &frame) - start;

	*bytes += size;
	chunk->len += size;
	chunk->records++;

	/* This copies only a chain, and otherwise points at the mbuf's own data. */
	const void *data = rte_pktmbuf_read(mbuf, 0, record.stored_len, frame);

	if (likely(data != frame))
		memcpy(frame, data, record.stored_len);
	return true;
}

/* While the writer is behind, the port stays unread: a vecring sender waits, and a NIC counts. */
static enum vn_task_state
wait_for_writer(struct record_task *self)
{
	self->task.wake_at = vn_now() + WRITER_WAIT;
	return VN_WAIT_TIME;
}

static enum vn_task_state
store_burst(struct record_task *self)
{
	enum vn_task_state state = VN_BUSY;
	int64_t bytes = 0;

	while (self->next < self->count && store(self, self->mbufs[self->next], &bytes))
		self->next++;
	self->capture->writer.backlog += bytes;
	if (unlikely(self->next < self->count)) {
		if (!self->task.rt->hurrying)
			return wait_for_writer(self);
		vn_count(&self->recorder->dropped, self->count - self->next);
		state = VN_DONE;
	}
	rte_pktmbuf_free_bulk(self->mbufs, self->count);
	self->count = 0;
	return state;
}

/* A quiet link's frames reach the file soon, but part-filled chunks must not crowd a slow writer.
 */
static void
flush_if_due(struct record_task *self)
{
	struct recorder *recorder = self->recorder;
	struct writer *writer = &self->capture->writer;

	if (recorder->chunk && vn_now() >= recorder->flush_at) {
		if (writer_is_idle(writer))
			flush(recorder, writer);
		else
			recorder->flush_at += FLUSH_DELAY;
	}
	self->task.wake_at = recorder->chunk ? recorder->flush_at : VN_NEVER;
}

static enum vn_task_state
next_burst(struct record_task *self)
{
	const struct capture *capture = self->capture;
	uint64_t wanted = self->task.rt->settings.burst;
	int64_t room = BACKLOG_LIMIT - capture->writer.backlog;

	if (unlikely(room < CHUNK_SIZE) && !capture->writer.failed && !self->task.rt->hurrying) {
		if (room <= 0)
			return wait_for_writer(self);
		wanted = 1;
	}
	if (capture->count) {
		uint64_t claimed = atomic_load_explicit(&capture->claimed, memory_order_relaxed);

		if (claimed >= capture->count)
			return VN_DONE;
		wanted = RTE_MIN(wanted, capture->count - claimed);
	}

	uint16_t received = receive(self, wanted);

	if (self->count > 0)
		return store_burst(self);
	flush_if_due(self);
	return received ? VN_BUSY : vn_nothing_received(self->task.rxq);
}

static enum vn_task_state
record(struct vn_task *task)
{
	struct record_task *self = container_of(task, struct record_task, task);
	enum vn_task_state state = self->count > 0 ? store_burst(self) : next_burst(self);

	if (state == VN_DONE)
		flush(self->recorder, &self->capture->writer);
	return state;
}

int
recorder_plan(struct vn_runtime *rt, struct capture *capture)
{
	const unsigned int queues = rt->settings.queues;

	for (unsigned int i = 0; i < rt->port_count * queues; i++) {
		struct record_task *self = vn_task_new(rt, sizeof(*self), i, record);

		if (!self)
			return -ENOMEM;
		self->task.rxq = &rt->ports[i / queues].rxq[i % queues];
		self->interface = i / queues;
		self->capture = capture;
		self->recorder = &capture->recorders[self->task.worker];
		if (capture->filter && !self->recorder->flat) {
			self->recorder->flat = malloc(FLAT_SIZE);
			if (!self->recorder->flat)
				return vn_failure("out of memory");
		}
	}
	return 0;
}
