/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * With --push-back, an input stays unread while one of its outputs is full. An output that has
 * taken nothing for that long is stalled: it is still offered each burst, and loses it at once.
 */
#include "output.h"

#include <sys/mman.h>

#include "bond.h"
#include "packet/vxlan.h"
#include "sched/stop.h"
#include "trace/observe.h"

#define SHORTEST_RETRY (20 * VN_US)
#define LONGEST_RETRY VN_MS

/* Only the pages that are used cost anything. */
static void *
reserve(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

/* With a line to spare at each end, since a tag is added or removed by moving a frame's start. */
static uint8_t *
reserve_copies(void)
{
	uint8_t *copies = reserve((vn_port_policy.burst + 1UL) << 16);

	return copies ? copies + RTE_CACHE_LINE_SIZE : NULL;
}

int
output_plan(struct vswitch *sw)
{
	const unsigned int batches = sw->push_back ? MAX_BATCHES : 1;

	sw->buffer_size = RTE_CACHE_LINE_ROUNDUP(
		offsetof(struct vn_tx_buffer, mbufs) +
		RTE_ALIGN_CEIL(vn_port_policy.burst, VN_LONGEST_STEP) * sizeof(void *));
	sw->tunnels = reserve(VN_VXLAN_VNIS * sizeof(*sw->tunnels));
	sw->workers = reserve(rte_lcore_count() * sizeof(*sw->workers));
	for (unsigned int i = 0; i < rte_lcore_count() * batches; i++) {
		/* The last buffer is whole, so that each is a valid structure. */
		char *buffers =
			reserve(VN_MAX_PORTS * sw->buffer_size + sizeof(struct vn_tx_buffer));
		struct note *notes = reserve(VN_MAX_BURST * sizeof(*notes));

		if (!sw->tunnels || !sw->workers || !buffers || !notes)
			return vn_no_memory();

		struct switch_worker *worker = &sw->workers[i / batches];
		struct batch *batch = &worker->batches[i % batches];

		worker->copies = worker->copies ?: reserve_copies();
		if (!worker->copies)
			return vn_no_memory();
		batch->buffers = buffers;
		batch->notes = notes;
		batch->next = worker->free;
		worker->free = batch;
		for (unsigned int frame = 0; frame < VN_MAX_BURST; frame++)
			worker->packets[frame].frame = &worker->frames[frame];
	}
	return 0;
}

static inline struct output *
use_output(struct switch_task *self, unsigned int id)
{
	self->sent_to[id / 64] |= 1ULL << id % 64;
	return &self->worker->outputs[id];
}

static inline void
clear(struct vn_tx_buffer *buffer)
{
	buffer->first = buffer->segment = buffer->count = 0;
	buffer->bytes = 0;
}

static inline void
give_back(struct switch_task *self)
{
	struct batch *batch = self->batch;

	if (unlikely(batch->noted))
		observe_done(self);
	batch->holder = NULL;
	batch->flooded = false;
	batch->next = self->worker->free;
	self->worker->free = batch;
	self->batch = NULL;
	self->task.wake_at = VN_NEVER;
}

/* "*oldest" is the earliest time since which an output that is worth waiting for has been full. */
static __rte_noinline bool
should_wait(const struct vswitch *sw, struct output *output, uint64_t *oldest)
{
	uint64_t now;

	if (sw->push_back == 0 || vn_port_waits(output->txq->port))
		return false;
	now = vn_now();
	output->full_since = output->full_since ?: now;
	if (now - output->full_since >= sw->push_back || vn_overdue(now))
		return false;
	*oldest = RTE_MIN(*oldest, output->full_since);
	return true;
}

/* Tries grow further apart as the wait goes on. */
static __rte_noinline enum vn_task_state
wait_for_room(struct switch_task *self, uint64_t since, bool progress)
{
	const uint64_t now = vn_now();

	self->batch->holder = self;
	self->task.wake_at = now + RTE_MAX((uint64_t)SHORTEST_RETRY,
					   RTE_MIN((now - since) / 4, (uint64_t)LONGEST_RETRY));
	return progress ? VN_BUSY : VN_WAIT_TIME;
}

static inline uint16_t
send_buffer(struct switch_task *self, struct vn_tx_buffer *buffer, unsigned int id,
	    struct vn_queue *txq)
{
	/* The kernel's port shares its limits among the inputs. It takes all at the first try. */
	for (uint32_t i = 0; unlikely(id == self->sw->host) && i < buffer->count; i++)
		buffer->mbufs[i]->port = self->id;
	return unlikely(self->batch->noted) ? observe_send(self, buffer, txq)
					    : output_offer(self, buffer, txq);
}

/* "longest" is 0 for another try. */
enum vn_task_state
output_send(struct switch_task *self, uint32_t longest)
{
	const struct vswitch *sw = self->sw;
	struct batch *batch = self->batch;
	uint64_t oldest = VN_NEVER;
	bool progress = longest > 0;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < batch->count; i++) {
		const unsigned int id = batch->outputs[i];
		struct vn_tx_buffer *buffer = buffer_at(batch->buffers, sw->buffer_size, id);
		struct output *output = use_output(self, id);
		struct vn_queue *txq = output->txq;

		if (unlikely(output->bond)) {
			bond_spread(self, output, buffer, false);
			clear(buffer);
			continue;
		}
		if (unlikely(longest + RTE_VLAN_HLEN > txq->max_untagged))
			vn_tx_buffer_filled(buffer, vn_drop_oversize(txq, vn_tx_oversize,
								     buffer->mbufs, buffer->count));
		if (likely(buffer->count > 0 && send_buffer(self, buffer, id, txq) > 0)) {
			output->full_since = 0;
			progress = true;
		}
		if (unlikely(buffer->count > 0)) {
			if (should_wait(sw, output, &oldest)) {
				batch->outputs[kept++] = id;
				continue;
			}
			vn_tx_buffer_give_up(buffer, txq);
		}
		clear(buffer);
	}
	batch->count = kept;
	if (unlikely(kept > 0))
		return wait_for_room(self, oldest, progress);
	give_back(self);
	return VN_BUSY;
}

enum vn_task_state
output_resume(struct switch_task *self)
{
	enum vn_task_state state;

	observe_drops(self->batch->noted ? self : NULL);
	state = output_send(self, 0);
	observe_drops(NULL);
	return state;
}

static __rte_noinline void
drop_oversize_frames(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	uint16_t kept = 0;

	for (uint32_t i = 0; i < buffer->count; i++)
		if (vn_fits(txq, buffer->frames[i]->head, buffer->frames[i]->len))
			buffer->frames[kept++] = buffer->frames[i];
	vn_count_drops(txq, vn_tx_oversize, buffer->count - kept);
	buffer->count = kept;
}

/* Returns whether the output is done with. If not, its frames from buffer->first on need mbufs. */
static inline bool
write_buffer(const struct vswitch *sw, struct output *output, struct vn_tx_buffer *buffer)
{
	struct vn_queue *txq = output->txq;

	if (!vn_works_in_place(txq))
		return buffer->count == 0;
	buffer->first = vn_write(txq, buffer->frames, buffer->count);
	buffer->count -= buffer->first;
	if (likely(buffer->first > 0))
		output->full_since = 0;
	if (likely(buffer->count == 0))
		return true;
	if (should_wait(sw, output, &(uint64_t){VN_NEVER}))
		return false;
	vn_count_drops(txq, vn_refusal(txq), buffer->count);
	return true;
}

/* As spill(), but all outputs share one copy of a frame, which "copies" holds meanwhile. */
static void
spill_shared(const struct switch_task *self, struct vn_tx_buffer *buffer, struct vn_queue *txq,
	     struct rte_mbuf **copies)
{
	const uint16_t first = buffer->first, count = buffer->count;
	uint16_t kept = 0;

	for (uint16_t i = first; i < first + count; i++) {
		struct vn_frame *frame = buffer->frames[i];
		struct rte_mbuf **copy = &copies[frame - self->worker->frames];

		if (!*copy && vn_copy_to_mbufs(vn_task_rxq(&self->task), &frame, copy, 1) == 0) {
			*copy = NULL;
			continue;
		}
		rte_pktmbuf_refcnt_update(*copy, 1);
		buffer->mbufs[kept++] = *copy;
	}
	vn_tx_buffer_filled(buffer, kept);
	vn_count_drops(txq, drop_no_buffer, count - kept);
}

/* Sharing is slower, but a flood that waits for a thousand links must not empty the pool. */
static __rte_noinline void
spill_batch(struct switch_task *self, uint16_t frames)
{
	const struct batch *batch = self->batch;
	const bool shared = batch->flooded && batch->count > 1;
	struct rte_mbuf *copies[2 * VN_MAX_BURST];

	for (unsigned int form = 0; shared && form < 2; form++)
		memset(copies + form * VN_MAX_BURST, 0, frames * sizeof(void *));
	for (unsigned int i = 0; i < batch->count; i++) {
		const unsigned int id = batch->outputs[i];
		struct vn_tx_buffer *buffer = buffer_at(batch->buffers, self->sw->buffer_size, id);
		struct vn_queue *txq = self->worker->outputs[id].txq;

		if (shared)
			spill_shared(self, buffer, txq, copies);
		else
			spill(buffer, vn_task_rxq(&self->task), txq, buffer->frames + buffer->first,
			      buffer->count);
	}
	for (unsigned int form = 0; shared && form < 2; form++)
		rte_pktmbuf_free_bulk(copies + form * VN_MAX_BURST, frames);
}

enum vn_task_state
output_write(struct switch_task *self, uint16_t count, uint32_t longest)
{
	const struct vswitch *sw = self->sw;
	struct batch *batch = self->batch;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < batch->count; i++) {
		const unsigned int id = batch->outputs[i];
		struct vn_tx_buffer *buffer = buffer_at(batch->buffers, sw->buffer_size, id);
		struct output *output = use_output(self, id);

		if (unlikely(output->bond)) {
			bond_spread(self, output, buffer, true);
			clear(buffer);
			continue;
		}
		if (unlikely(longest + RTE_VLAN_HLEN > output->txq->max_untagged))
			drop_oversize_frames(buffer, output->txq);
		if (likely(write_buffer(sw, output, buffer)))
			clear(buffer);
		else
			batch->outputs[kept++] = id;
	}
	batch->count = kept;
	if (kept > 0)
		spill_batch(self, count);
	vn_release(vn_task_rxq(&self->task));
	/* All that is left fits its output. */
	return output_send(self, 1);
}

static void
forget_in_batch(struct switch_task *holder, unsigned int leaving)
{
	struct batch *batch = holder->batch;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < batch->count; i++) {
		const unsigned int id = batch->outputs[i];
		struct vn_tx_buffer *buffer =
			buffer_at(batch->buffers, holder->sw->buffer_size, id);

		if (id != leaving && holder->id != leaving) {
			batch->outputs[kept++] = id;
			continue;
		}
		observe_drops(batch->noted ? holder : NULL);
		vn_tx_buffer_give_up(buffer, holder->worker->outputs[id].txq);
		observe_drops(NULL);
		clear(buffer);
	}
	batch->count = kept;
	if (kept == 0)
		give_back(holder);
}

void
output_forget(struct vswitch *sw, unsigned int worker, unsigned int id)
{
	struct switch_worker *own = &sw->workers[worker];

	for (unsigned int i = 0; i < MAX_BATCHES; i++)
		if (own->batches[i].holder)
			forget_in_batch(own->batches[i].holder, id);
	own->outputs[id] = (struct output){0};
}
