/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * From a receive queue into chunks; from a link, straight out of its ring. While the buffers are
 * full:
 *
 *   a vecring port   stays unread, so that its sender waits; for --push-back at most, if the writer
 *                    gets nothing out in that time
 *   after that, and  is still read, and its frames are dropped and counted
 *   any other port
 */
#include <pcap/dlt.h>

#include "capture.h"
#include "filter/mbuf.h"
#include "packet/mbuf.h"
#include "port/in_place.h"
#include "vecring/pmd/rte_pmd_vecring.h"

#define FLUSH_DELAY (20 * VN_MS)
#define WRITER_WAIT (200 * VN_US)

VN_DROP_REASON(drop_past_count, "past_count");
VN_DROP_REASON(drop_capture_full, "capture_full");

struct record_task {
	struct vn_task task;
	struct vn_queue *rxq;
	struct capture *capture;
	struct recorder *recorder;
	struct vn_filter *filter, *trigger; /* the capture's, for this port's kind of frame */
	uint32_t interface;
	uint64_t push_back;
	uint64_t full_since; /* 0 while there is room */

	/* Frames that passed the filter, of which those from "next" on wait for a chunk. */
	bool mirrored, triggered;
	uint16_t next, count;
	uint16_t first_mbuf; /* those before it were stored from their ring */
	union vn_packet packets[VN_MAX_BURST];
	bool in_place; /* they are in "frames", and must be released before the task returns */
	struct vn_frame frames[VN_MAX_BURST];
};

/* A sender that rewrites a frame in place can mislead the filter, but only about its own frames. */
static __rte_always_inline bool
matches(const struct vn_filter *filter, union vn_packet packet, bool in_place)
{
	return in_place ? vn_filter_match(filter, packet.frame->data, packet.frame->len,
					  packet.frame->len)
			: vn_filter_match_mbuf(filter, packet.mbuf);
}

/* Moves the frames that match to the front, frees the others, and returns how many matched. */
static __rte_always_inline uint16_t
apply_filter(const struct vn_filter *filter, union vn_packet *packets, uint16_t count,
	     bool in_place)
{
	union vn_packet others[VN_MAX_BURST];
	uint16_t passed = 0;

	for (uint16_t i = 0; i < count; i++) {
		const union vn_packet packet = packets[i];

		others[i - passed] = packets[passed] = packet;
		passed += matches(filter, packet, in_place);
	}
	if (!in_place && passed < count)
		vn_mbufs_free(&others->mbuf, count - passed);
	return passed;
}

/* Keep those of the frames that -c still allows. All workers draw on the one count. */
static uint16_t
claim(struct record_task *self, uint16_t wanted)
{
	struct capture *capture = self->capture;
	uint64_t before = capture->claimed, granted;

	do
		granted = RTE_MIN((uint64_t)wanted, capture->count - before);
	while (!atomic_compare_exchange_weak(&capture->claimed, &before, before + granted));
	vn_drop_packets(self->rxq, drop_past_count, self->packets + granted, wanted - granted,
			self->in_place);
	return granted;
}

/* Choose those of the received frames that are to be stored. */
static __rte_always_inline void
choose(struct record_task *self, uint16_t received, bool in_place)
{
	const struct capture *capture = self->capture;
	uint16_t passed = received;

	self->in_place = in_place;
	stamp_now(&self->recorder->stamper);
	for (uint16_t i = 0; self->trigger && !self->triggered && i < received; i++)
		self->triggered = matches(self->trigger, self->packets[i], in_place);
	if (self->filter)
		passed = apply_filter(self->filter, self->packets, received, in_place);
	self->next = self->first_mbuf = 0;
	self->count = capture->count ? claim(self, passed) : passed;
	vn_count(&self->recorder->filtered, received - passed);
	vn_count(&self->recorder->seen, received - passed + self->count);
}

/* These two return whether any frame came. */
static bool
receive(struct record_task *self, uint16_t wanted)
{
	struct rte_mbuf **mbufs = &self->packets->mbuf;
	const uint16_t received = vn_receive_uncounted(self->rxq, mbufs, wanted);
	struct vn_tally tally = {0};
	uint64_t flags = 0;

	if (received == 0)
		return false;
	for (unsigned int i = 0; i < received; i++) {
		vn_tally_add(&tally, mbufs[i]->pkt_len);
		flags |= mbufs[i]->ol_flags;
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], const void *));
	}
	self->mirrored =
		(flags & RTE_MBUF_F_RX_FDIR_ID) && self->rxq->port->type->traits.tells_origins;
	choose(self, vn_count_received(self->rxq, mbufs, received, &tally), false);
	return true;
}

static bool
read_in_place(struct record_task *self, uint16_t wanted)
{
	const uint16_t received = vn_read(self->rxq, self->frames, wanted, &(struct vn_tally){0});
	uint32_t origins = 0;

	if (received == 0)
		return false;
	for (unsigned int i = 0; i < received; i++) {
		self->packets[i].frame = &self->frames[i];
		origins |= self->frames[i].origin;
	}
	self->mirrored = origins != 0;
	choose(self, received, true);
	return true;
}

void
recorder_flush(void *context, unsigned int worker)
{
	struct capture *capture = context;
	struct recorder *recorder = &capture->recorders[worker];

	if (recorder->chunk)
		chunk_queue(&capture->chunks, recorder->chunk);
	recorder->chunk = NULL;
}

static bool
next_chunk(struct record_task *self)
{
	struct capture *capture = self->capture;
	struct recorder *recorder = self->recorder;
	struct chunk *full = recorder->chunk;

	/*
	 * Workers' chunks reach the file in any order, so each must
	 * leave its end's offset alone.
	 */
	if (full && rte_lcore_count() > 1 && capture->format == FORMAT_PCAPNG && capture->path) {
		uint8_t *end =
			vn_format_pad_record(full->last_record, -chunk_len(full) % PAGE, PAGE);

		capture->chunks.backlog += end - full->end;
		full->end = end;
	}
	recorder_flush(capture, self->task.worker);
	recorder->chunk = chunk_take(&capture->chunks);
	recorder->flush_at = capture->keep_mib ? VN_NEVER : vn_now() + FLUSH_DELAY;
	return recorder->chunk != NULL;
}

static uint32_t
origin_of(union vn_packet packet, bool in_place)
{
	if (in_place)
		return packet.frame->origin;
	return packet.mbuf->ol_flags & RTE_MBUF_F_RX_FDIR_ID ? packet.mbuf->hash.fdir.hi : 0;
}

/*
 * Stores the next frames that are of one interface and direction.
 * Returns false for lack of room.
 */
static __rte_always_inline bool
store_run(struct record_task *self, bool in_place)
{
	struct capture *capture = self->capture;
	struct chunk *chunk = self->recorder->chunk;
	const union vn_packet *packets = self->packets + self->next;
	/* The stamp is that of these frames, unless another task has received while they waited. */
	struct record record = {.interface = self->interface, .time = self->recorder->stamper.last};
	const uint32_t origin = self->mirrored ? origin_of(packets[0], in_place) : 0;
	const uint32_t snap_length = capture->snap_length;
	unsigned int count = self->count - self->next, stored;
	const uint8_t *before = chunk->end;

	for (unsigned int i = 1; self->mirrored && i < count; i++)
		if (origin_of(packets[i], in_place) != origin)
			count = i;
	if (capture->format == FORMAT_PCAP) {
		stored = chunk_store(chunk, FORMAT_PCAP, record, snap_length, packets, count,
				     in_place);
	} else if (!origin) {
		stored = chunk_store(chunk, FORMAT_PCAPNG, record, snap_length, packets, count,
				     in_place);
	} else {
		record.interface = interfaces_find(&capture->interfaces, self->interface,
						   RTE_PMD_VECRING_ORIGIN_PORT(origin));
		record.direction = origin & RTE_PMD_VECRING_ORIGIN_RX ? INBOUND : OUTBOUND;
		stored = chunk_store(chunk, FORMAT_PCAPNG, record, snap_length, packets, count,
				     in_place);
	}
	atomic_fetch_add_explicit(&capture->chunks.backlog, chunk->end - before,
				  memory_order_relaxed);
	self->next += stored;
	return stored == count;
}

/* Returns whether to wait for the writer, having found no room. */
static bool
should_wait(struct record_task *self)
{
	const uint64_t now = vn_now();

	const uint64_t wrote_at = self->capture->files.sink.wrote_at;

	if (self->full_since == 0)
		self->full_since = now;
	self->task.wake_at = now + WRITER_WAIT;
	return self->push_back > 0 && now < RTE_MAX(self->full_since, wrote_at) + self->push_back &&
	       !vn_hurrying();
}

static void
end_burst(struct record_task *self)
{
	struct capture *capture = self->capture;
	const uint16_t dropped = self->count - self->next;

	if (unlikely(dropped)) {
		vn_count(&self->recorder->dropped, dropped);
		vn_drop_packets(self->rxq, drop_capture_full, self->packets + self->next, dropped,
				self->in_place);
	}
	if (capture->count) {
		capture->claimed -= dropped;
		if (atomic_fetch_add(&capture->stored, self->next) + self->next == capture->count)
			vn_stop();
	}
	if (self->in_place)
		vn_release(self->rxq);
	else if (self->next > self->first_mbuf)
		vn_mbufs_free(&self->packets[self->first_mbuf].mbuf, self->next - self->first_mbuf);
	self->count = 0;
	if (unlikely(self->triggered))
		writer_trigger(capture);
	self->triggered = false;
}

/* Frames may not wait in their ring, so the rest go into mbufs. Returns false for want of those. */
static __rte_noinline bool
spill(struct record_task *self)
{
	const uint16_t left = self->count - self->next;
	union vn_packet *packets = self->packets + self->next;
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	const uint16_t copied = vn_copy_to_mbufs(self->rxq, &packets->frame, mbufs, left);

	if (copied < left) {
		rte_pktmbuf_free_bulk(mbufs, copied);
		return false;
	}
	memcpy(packets, mbufs, left * sizeof(*packets));
	vn_release(self->rxq);
	self->in_place = false;
	self->first_mbuf = self->next;
	return true;
}

static enum vn_task_state
store_burst(struct record_task *self)
{
	const uint16_t first = self->next;

	while (self->next < self->count &&
	       ((self->recorder->chunk &&
		 (self->in_place ? store_run(self, true) : store_run(self, false))) ||
		next_chunk(self)))
		;
	if (self->next > first)
		self->full_since = 0;
	if (unlikely(self->next < self->count) && should_wait(self) &&
	    (!self->in_place || spill(self)))
		return VN_WAIT_TIME;
	end_burst(self);
	return VN_BUSY;
}

/*
 * A quiet link's frames reach the file soon, but part-filled
 * chunks must not crowd a slow writer.
 */
static void
flush_if_due(struct record_task *self)
{
	struct recorder *recorder = self->recorder;

	if (recorder->chunk && vn_now() >= recorder->flush_at) {
		if (rte_ring_empty(self->capture->chunks.full))
			recorder_flush(self->capture, self->task.worker);
		else
			recorder->flush_at = vn_now() + FLUSH_DELAY;
	}
	self->task.wake_at = recorder->chunk ? recorder->flush_at : VN_NEVER;
}

static enum vn_task_state
next_burst(struct record_task *self)
{
	const struct capture *capture = self->capture;
	const int64_t room = capture->chunks.backlog_limit - capture->chunks.backlog;
	const bool full = room <= 0 && self->push_back > 0 && !capture->writer.failed;
	uint64_t wanted = vn_port_policy.burst;

	if (likely(!full) && (self->recorder->chunk || chunks_have_empty(&capture->chunks)))
		self->full_since = 0;
	if (unlikely(full) && should_wait(self))
		return VN_WAIT_TIME;
	if (unlikely(room < MAX_SNAP_LENGTH) && !full && self->push_back > 0)
		wanted = 1;
	if (capture->count) {
		if (capture->stored == capture->count)
			return VN_DONE;
		wanted = RTE_MIN(wanted, capture->count - capture->claimed);
		/* Another task has the last ones, and may yet have to drop them. */
		if (wanted == 0) {
			self->task.wake_at = vn_now() + WRITER_WAIT;
			return VN_WAIT_TIME;
		}
	}
	if (!(vn_can_read(self->rxq) ? read_in_place(self, wanted) : receive(self, wanted))) {
		flush_if_due(self);
		return vn_nothing_received(self->rxq);
	}
	if (likely(!full && self->count > 0))
		store_burst(self);
	else
		end_burst(self);
	/* A busy link whose frames are few or filtered is as good as quiet. */
	if (self->count == 0 && self->next < wanted)
		flush_if_due(self);
	return VN_BUSY;
}

static enum vn_task_state
record(struct vn_task *task)
{
	struct record_task *self = container_of(task, struct record_task, task);
	enum vn_task_state state = self->count > 0 ? store_burst(self) : next_burst(self);

	if (state == VN_DONE)
		recorder_flush(self->capture, task->worker);
	return state;
}

/* An option's expression has been compiled for Ethernet. */
static int
adapt_filter(struct vn_filter **filter, const struct vn_section *options, const char *key,
	     const struct vn_port *port)
{
	const char *expression = NULL;
	char error[VN_MAX_PROBLEM];

	if (!*filter || port->link_type == LINKTYPE_ETHERNET)
		return 0;
	VN_FOREACH_ENTRY (entry, options)
		expression = strcmp(entry->key, key) == 0 ? entry->value : expression;
	*filter = vn_filter_compile_for(port->link_type == LINKTYPE_RAW ? DLT_RAW : port->link_type,
					expression, error, sizeof(error));
	return *filter ? 0
		       : vn_bad_option(
				 key,
				 "%s '%.600s': %s, since %s does not carry Ethernet frames: change it",
				 key, expression, error, port->name);
}

int
recorder_plan(struct capture *capture, const struct vn_section *options)
{
	const unsigned int queues = vn_port_policy.queues;

	for (unsigned int i = 0; i < vn_port_count * queues; i++) {
		struct record_task *self = vn_task_new(sizeof(*self), i, record);
		struct vn_port *port = vn_ports[i / queues];

		if (!self)
			return -VN_FAILED;
		if (capture->format == FORMAT_PCAP && port->link_type != vn_ports[0]->link_type)
			return vn_bad_option(
				"format write",
				"%s and %s carry different kinds of frame, and a pcap file holds one: write pcapng",
				vn_ports[0]->name, port->name);
		self->filter = capture->filter;
		self->trigger = capture->trigger;
		if (adapt_filter(&self->filter, options, "filter", port) < 0 ||
		    adapt_filter(&self->trigger, options, "trigger", port) < 0)
			return -VN_INVALID;
		port->accepts_origins = true;
		self->rxq = &port->rxq[i % queues];
		vn_task_bind(&self->task, self->rxq, NULL);
		self->interface = i / queues;
		self->push_back = port->type->traits.lossless ? capture->push_back : 0;
		self->capture = capture;
		self->recorder = &capture->recorders[self->task.worker];
	}
	return 0;
}
