/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A burst takes two passes. The first finds each frame's VLAN and keys, and prefetches their
 * buckets. The second looks them up. A frame from a known host to a known one that keeps its tag as
 * it is stays in those two loops, and all else is out of line.
 */
#include "switch.h"
#include "tag.h"

#define RETRY (20 * VN_US)

/* A frame of ours can come back by another uplink for this long. */
#define ECHO_TICKS (1000 / FDB_TICK_MS)

struct frame {
	struct rte_mbuf *mbuf;
	uint64_t source, destination; /* keys */
	struct fdb_bucket *source_home, *destination_home;
	uint32_t exits; /* the ports that it may leave by as it is */
	bool tagged;
};

static __rte_noinline void
drop(struct switch_task *self, struct rte_mbuf *mbuf, enum vn_counter reason)
{
	vn_count(&self->task.rxq->counters[reason], 1);
	rte_pktmbuf_free(mbuf);
}

static inline void
put(struct vn_outbox *outbox, struct rte_mbuf *mbuf)
{
	outbox->mbufs[outbox->count++] = mbuf;
	outbox->bytes += mbuf->pkt_len;
}

/* A NULL frame is one whose other form could not be made. */
static void
put_all(struct switch_task *self, struct rte_mbuf *mbuf, uint32_t outputs)
{
	if (mbuf && (outputs & (outputs - 1)))
		rte_pktmbuf_refcnt_update(mbuf, __builtin_popcount(outputs) - 1);
	FOREACH_IN_SET (i, outputs) {
		if (likely(mbuf))
			put(&self->outboxes[i], mbuf);
		else
			vn_count(&self->sw->members[i]
					  .txq[self->task.worker]
					  ->counters[VN_TX_NO_BUFFER],
				 1);
	}
	if (likely(mbuf))
		self->waiting |= outputs;
}

/* The outputs share an mbuf. Only if some want a tag and others none is there a second. */
static void
deliver(struct switch_task *self, const struct frame *frame, uint32_t outputs)
{
	const uint32_t same = outputs & frame->exits, other = outputs & ~same;
	struct rte_mbuf *mbuf = frame->mbuf;

	if (same && other)
		mbuf = rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX);
	if (same)
		put_all(self, frame->mbuf, same);
	if (other)
		put_all(self,
			mbuf ? tag_toggle(mbuf, frame->tagged, fdb_vlan(frame->source)) : NULL,
			other);
}

static uint32_t
ports_of(const struct vswitch *sw, uint16_t vlan)
{
	return sw->vlans[vlan].set[false] | sw->vlans[vlan].set[true];
}

/*
 * LACP, LLDP and the like are for the neighbour alone.
 * STP passes, so that others can see a loop.
 */
static bool
is_link_local(const uint8_t *destination)
{
	return memcmp(destination, "\x01\x80\xc2\0\0", 5) == 0 && destination[5] - 1U < 0xf;
}

static __rte_noinline void
forward_with_care(struct switch_task *self, const struct frame *frame, uint64_t entry,
		  uint32_t reach)
{
	const struct vswitch *sw = self->sw;
	uint32_t outputs = reach & ports_of(sw, fdb_vlan(frame->source));

	if (!entry && !(frame->destination & FDB_GROUP_BIT))
		entry = fdb_find(&sw->fdb, frame->destination).entry;
	/* A port that is leaving still has entries. */
	if (entry && !((sw->present | 1U << self->index) >> fdb_port(entry) & 1))
		entry = 0;
	if (entry)
		outputs &= 1U << fdb_port(entry);
	else if (is_link_local(rte_pktmbuf_mtod(frame->mbuf, const uint8_t *)) &&
		 sw->host != 1U << self->index)
		outputs &= sw->host;

	if (!outputs) {
		drop(self, frame->mbuf, VN_SWITCH_NO_OUTPUT);
		return;
	}
	vn_count(&self->counters[entry ? SWITCH_FORWARDED : SWITCH_FLOODED], 1);
	deliver(self, frame, outputs);
}

/*
 * With two uplinks on one network, what is flooded out of one comes back by the other. To believe
 * it would move a local host to the uplink, and hand the host its own frame.
 */
static bool
is_echo(const struct switch_task *self, const struct frame *frame, struct fdb_slot source)
{
	const struct vswitch *sw = self->sw;
	const uint32_t uplinks = sw->uplinks, own = 1U << self->index;
	uint64_t destination;

	if (!(uplinks & own) || !source.entry || (uplinks >> fdb_port(source.entry) & 1) ||
	    !(uplinks & ~own & ports_of(sw, fdb_vlan(frame->source))) ||
	    fdb_age(&sw->fdb, source) > ECHO_TICKS)
		return false;
	destination = fdb_find(&sw->fdb, frame->destination).entry;
	return !destination || (uplinks >> fdb_port(destination) & 1);
}

/* For a source that its home bucket does not have on this port. Returns false if it is dropped. */
static __rte_noinline bool
learn(struct switch_task *self, const struct frame *frame)
{
	static const enum switch_counter counters[] = {[FDB_LEARNED] = SWITCH_LEARNED,
						       [FDB_MOVED] = SWITCH_MOVED,
						       [FDB_FULL] = SWITCH_NOT_LEARNED};
	struct fdb *fdb = &self->sw->fdb;
	const struct fdb_slot found = fdb_find(fdb, frame->source);
	const bool own = found.entry && fdb_port(found.entry) == self->index;
	enum vn_counter refusal = VN_COUNTERS;

	if (frame->source & FDB_GROUP_BIT)
		refusal = VN_SWITCH_MALFORMED;
	else if (self->input->keys.check_source && !own)
		refusal = VN_SWITCH_SPOOFED;
	else if (is_echo(self, frame, found))
		refusal = VN_SWITCH_REFLECTED;
	if (refusal != VN_COUNTERS) {
		drop(self, frame->mbuf, refusal);
		return false;
	}
	/* An address of zeros is nobody's. */
	if (frame->source == fdb_vlan_bits(fdb_vlan(frame->source)))
		return true;

	const enum fdb_lesson lesson =
		fdb_learn(fdb, frame->source, found, self->index, self->input->max_macs);

	if (lesson != FDB_UNCHANGED)
		vn_count(&self->counters[counters[lesson]], 1);
	return true;
}

/* For a frame that is short, refused or has only a priority. Returns NO_VLAN if it is dropped. */
static __rte_noinline uint16_t
admit_with_care(struct switch_task *self, struct frame *frame)
{
	const uint8_t *tag = rte_pktmbuf_mtod_offset(frame->mbuf, const uint8_t *, TAG_OFFSET);
	const uint16_t untagged = self->input->untagged;
	enum vn_counter refusal = VN_SWITCH_VLAN;

	if (frame->mbuf->data_len < RTE_ETHER_HDR_LEN + frame->tagged * RTE_VLAN_HLEN) {
		refusal = VN_SWITCH_MALFORMED;
	} else if (frame->tagged && !(vn_get16(tag + 2) & TAG_VLAN_BITS) && untagged != NO_VLAN) {
		if (untagged == 0)
			return 0;
		/* A second tag would come to the front at a trunk, and so change the VLAN. */
		if (vn_get16(tag + RTE_VLAN_HLEN) != RTE_ETHER_TYPE_VLAN) {
			frame->mbuf = tag_complete(frame->mbuf, untagged);
			if (frame->mbuf)
				return untagged;
			refusal = VN_TX_NO_BUFFER;
		}
	}
	drop(self, frame->mbuf, refusal);
	return NO_VLAN;
}

/* The first pass. Returns how many frames are left. */
static inline unsigned int
parse(struct switch_task *self, struct rte_mbuf *const *mbufs, unsigned int count,
      struct frame *frames, uint32_t reach)
{
	const struct vswitch *sw = self->sw;
	const struct fdb_index index = sw->fdb.index;
	const struct member *input = self->input;
	const uint16_t untagged = input->untagged;
	struct frame *frame = frames;

	for (unsigned int i = 0; i < count; i++) {
		const uint8_t *data = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);
		const bool tagged = vn_get16(data + TAG_OFFSET) == RTE_ETHER_TYPE_VLAN;
		uint16_t vlan = untagged;
		bool plain = mbufs[i]->data_len >= RTE_ETHER_HDR_LEN && vlan != NO_VLAN;

		if (tagged) {
			vlan = vn_get16(data + TAG_OFFSET + 2) & TAG_VLAN_BITS;
			plain = mbufs[i]->data_len >= RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN &&
				vlan != 0 && port_keys_tagged(&input->keys, vlan);
		}
		frame->mbuf = mbufs[i];
		frame->tagged = tagged;
		if (unlikely(!plain)) {
			vlan = admit_with_care(self, frame);
			if (vlan == NO_VLAN)
				continue;
			data = rte_pktmbuf_mtod(frame->mbuf, const uint8_t *);
		}

		const uint64_t destination = fdb_vlan_bits(vlan) | fdb_mac_bits(data);
		const uint64_t source =
			fdb_vlan_bits(vlan) | fdb_mac_bits(data + RTE_ETHER_ADDR_LEN);

		frame->exits = reach & atomic_load_explicit(&sw->vlans[vlan].set[tagged],
							    memory_order_relaxed);
		frame->destination = destination;
		frame->source = source;
		frame->destination_home = fdb_home(&index, destination);
		frame->source_home = fdb_home(&index, source);
		rte_prefetch0(frame->destination_home);
		rte_prefetch0(frame->source_home);
		frame++;
	}
	return frame - frames;
}

/* The second. */
static inline void
sort(struct switch_task *self, const struct frame *frames, unsigned int count, uint32_t reach)
{
	const uint16_t now = self->sw->fdb.now;
	const unsigned int input = self->index;
	uint32_t waiting = 0, forwarded = 0;

	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		const struct fdb_slot source = fdb_search(frame->source_home, frame->source);

		if (likely(source.entry && fdb_port(source.entry) == input))
			fdb_refresh(source, now);
		else if (!learn(self, frame))
			continue;

		const uint64_t entry =
			fdb_search(frame->destination_home, frame->destination).entry;
		const unsigned int output = fdb_port(entry);

		if (unlikely(!entry || !(frame->exits >> output & 1))) {
			forward_with_care(self, frame, entry, reach);
			continue;
		}
		put(&self->outboxes[output], frame->mbuf);
		waiting |= 1U << output;
		forwarded++;
	}
	self->waiting |= waiting;
	vn_count(&self->counters[SWITCH_FORWARDED], forwarded);
}

static void
empty(struct switch_task *self, unsigned int output)
{
	struct vn_outbox *outbox = &self->outboxes[output];

	outbox->first = outbox->count = 0;
	outbox->bytes = 0;
	self->waiting &= ~(1U << output);
}

void
switch_give_up(struct switch_task *self, uint32_t outputs)
{
	FOREACH_IN_SET (i, self->waiting & outputs) {
		vn_outbox_give_up(&self->outboxes[i], self->sw->members[i].txq[self->task.worker]);
		empty(self, i);
	}
}

static void
give_to_kernel(struct vn_outbox *outbox, struct vn_queue *txq)
{
	if (txq->mirror)
		vn_mirror_frames(txq, outbox->mbufs, outbox->count);
	vn_count(&txq->counters[VN_TX_PACKETS], outbox->count);
	vn_count(&txq->counters[VN_TX_BYTES], outbox->bytes);
	vn_punt_give(txq->port->bridge->punt, outbox->mbufs, outbox->count);
	outbox->count = 0;
}

/* With --push-back, the input stays unread while an output that has not stalled is full. */
static __rte_noinline enum vn_task_state
handle_full_outputs(struct switch_task *self, bool progress)
{
	struct vn_task *task = &self->task;

	switch_give_up(self, self->push_back ? self->stalled : UINT32_MAX);
	if (self->waiting) {
		const uint64_t now = vn_now();

		if (progress)
			self->give_up_at = now + self->push_back;
		if (now < self->give_up_at && !vn_overdue(task->rt, now)) {
			task->wake_at =
				now +
				RTE_MAX((uint64_t)RETRY,
					RTE_MIN((now + self->push_back - self->give_up_at) / 4,
						(uint64_t)VN_MS));
			return progress ? VN_BUSY : VN_WAIT_TIME;
		}
		self->stalled |= self->waiting;
		switch_give_up(self, UINT32_MAX);
	}
	task->wake_at = VN_NEVER;
	return VN_BUSY;
}

/* "longest" is that of a new burst, or 0 when this is another try. */
static inline enum vn_task_state
send_all(struct switch_task *self, uint32_t longest)
{
	bool progress = longest > 0;

	FOREACH_IN_SET (i, self->waiting) {
		struct vn_queue *txq = self->sw->members[i].txq[self->task.worker];
		struct vn_outbox *outbox = &self->outboxes[i];

		if (unlikely(longest + RTE_VLAN_HLEN > txq->max_untagged))
			vn_outbox_filled(outbox, vn_drop_oversize(txq, VN_TX_OVERSIZE,
								  outbox->mbufs, outbox->count));
		if (unlikely(self->sw->host >> i & 1)) {
			give_to_kernel(outbox, txq);
		} else if (likely(outbox->count > 0 && vn_outbox_send(outbox, txq) > 0)) {
			self->stalled &= ~(1U << i);
			progress = true;
		}
		if (likely(outbox->count == 0))
			empty(self, i);
	}
	if (unlikely(self->waiting))
		return handle_full_outputs(self, progress);
	self->task.wake_at = VN_NEVER;
	return VN_BUSY;
}

static enum vn_task_state
switch_burst(struct switch_task *self, struct vn_queue *rxq, struct rte_mbuf **mbufs,
	     uint16_t count)
{
	/* A port becomes an uplink before it is present, so these are read in the other order. */
	const uint32_t present = self->sw->present;
	const uint32_t own = 1U << self->index, uplinks = self->sw->uplinks;
	const uint32_t reach = present & ~(uplinks & own ? uplinks : own);
	struct frame frames[VN_MAX_BURST];
	struct vn_tally tally = {.longest = 1};

	for (unsigned int i = 0; i < count; i++) {
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], const void *));
		vn_tally_add(&tally, mbufs[i]);
	}
	count = vn_count_received(rxq, mbufs, count, &tally);
	sort(self, frames, parse(self, mbufs, count, frames, reach), reach);
	return send_all(self, tally.longest);
}

static __rte_noinline enum vn_task_state
try_again(struct switch_task *self)
{
	return send_all(self, 0);
}

enum vn_task_state
switch_poll_device(struct vn_task *task)
{
	struct switch_task *self = container_of(task, struct switch_task, task);
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	uint16_t count;

	if (unlikely(self->waiting))
		return try_again(self);
	count = vn_receive_uncounted(task->rxq, mbufs, self->burst);
	if (count == 0)
		return vn_nothing_received(task->rxq);
	return switch_burst(self, task->rxq, mbufs, count);
}

enum vn_task_state
switch_poll_host(struct vn_task *task)
{
	struct switch_task *self = container_of(task, struct switch_task, task);
	struct vn_punt *punt = self->input->port->bridge->punt;
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	uint16_t count;

	if (unlikely(vn_stopping(task->rt)) && !self->draining) {
		self->draining = true;
		vn_punt_drain(punt);
	}
	if (unlikely(self->waiting))
		return try_again(self);
	count = vn_punt_collect(punt, mbufs, self->burst);
	if (count == 0)
		return vn_punt_state(punt) == VN_KNI_ENDED ? VN_DONE : VN_WAIT_FD;
	return switch_burst(self, task->rxq, mbufs, count);
}
