/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A burst takes two passes. The first finds each frame's VLAN and keys, and prefetches their
 * buckets. The second looks them up. A frame from a known host to a known one
 * stays in those two loops, and all else is out of line.
 */
#include "forward.h"

#include "output.h"
#include "tag.h"

/* A frame of ours can come back by another uplink for this long. */
#define ECHO_TICKS (1000 / FDB_TICK_MS)

VN_DROP_REASON(drop_malformed, "switch_malformed");
VN_DROP_REASON(drop_vlan, "switch_vlan");
VN_DROP_REASON(drop_spoofed, "switch_spoofed");
VN_DROP_REASON(drop_reflected, "switch_reflected");
VN_DROP_REASON(drop_no_output, "switch_no_output");

struct frame {
	struct rte_mbuf *mbuf;
	uint64_t source, destination; /* keys */
	struct fdb_bucket *source_home, *destination_home;
	const struct port_set *exits; /* the ports that it may leave by as it is */
	bool tagged;
};

static __rte_noinline void
drop(struct switch_task *self, struct rte_mbuf *mbuf, vn_counter_t reason)
{
	vn_drop(vn_task_rxq(&self->task), reason, &mbuf, 1);
}

/* A NULL frame is one whose other form could not be made. */
static inline void
put(const struct switch_task *self, size_t output, struct rte_mbuf *mbuf)
{
	struct batch *batch = self->batch;

	if (likely(mbuf))
		batch_put(batch, output, buffer_at(batch->buffers, self->sw->buffer_size, output),
			  mbuf);
	else
		vn_count_drops(self->worker->outputs[output].txq, drop_no_buffer, 1);
}

/* Returns false if the frame may not go there. */
static inline bool
send_to(const struct switch_task *self, const struct frame *frame, size_t output)
{
	const uint16_t vlan = fdb_vlan(frame->source);
	const bool as_it_is = set_has(frame->exits, output);

	/* A joining port is barred before it is in a VLAN, so these are read in the other order. */
	if (!(as_it_is || set_has(&self->sw->vlans[vlan][!frame->tagged], output)) ||
	    output == self->id || set_has(self->barred, output))
		return false;
	put(self, output, as_it_is ? frame->mbuf : tag_toggle(frame->mbuf, frame->tagged, vlan));
	return true;
}

/* Put the ports of a set that the task may send to in "words", and return how many they are. */
static inline unsigned int
find_outputs(const struct switch_task *self, const struct port_set *set, uint64_t *words,
	     unsigned int count)
{
	unsigned int found = 0;

	for (unsigned int i = 0; i < count; i++) {
		words[i] = set->word[i];
		if (!words[i])
			continue;
		words[i] &=
			~self->barred->word[i] & ~((uint64_t)(i == self->id / 64) << self->id % 64);
		found += __builtin_popcountll(words[i]);
	}
	return found;
}

static inline void
put_all(const struct switch_task *self, struct rte_mbuf *mbuf, const uint64_t *words,
	unsigned int outputs)
{
	if (mbuf && outputs > 1)
		rte_pktmbuf_refcnt_update(mbuf, (int16_t)(outputs - 1));
	for (unsigned int i = 0; outputs > 0; i++) {
		FOREACH_IN_WORD (output, i, words[i]) {
			put(self, output, mbuf);
			outputs--;
		}
	}
}

/*
 * The outputs share an mbuf. Only if some want a tag and others none is there a second. Returns
 * false if there are none.
 */
static inline bool
flood(const struct switch_task *self, const struct frame *frame)
{
	const unsigned int words = self->sw->words;
	const uint16_t vlan = fdb_vlan(frame->source);
	uint64_t same[SET_WORDS], other[SET_WORDS];
	const unsigned int same_count = find_outputs(self, frame->exits, same, words);
	/* In the network with no number, a frame keeps what it has. */
	const unsigned int other_count =
		vlan ? find_outputs(self, &self->sw->vlans[vlan][!frame->tagged], other, words) : 0;
	struct rte_mbuf *mbuf = frame->mbuf;

	if (same_count && other_count)
		mbuf = rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX);
	put_all(self, frame->mbuf, same, same_count);
	if (other_count)
		put_all(self, mbuf ? tag_toggle(mbuf, frame->tagged, vlan) : NULL, other,
			other_count);
	return same_count + other_count > 0;
}

/* LACP, LLDP and the like are for the neighbour alone. STP passes, so that others can see a loop.
 */
static bool
is_link_local(const uint8_t *destination)
{
	return memcmp(destination, "\x01\x80\xc2\0\0", 5) == 0 && destination[5] - 1U < 0xf;
}

static __rte_noinline void
forward_slow(struct switch_task *self, const struct frame *frame, uint64_t entry)
{
	const struct vswitch *sw = self->sw;
	bool sent;

	if (!entry && !(frame->destination & FDB_GROUP_BIT))
		entry = fdb_find(&sw->fdb, frame->destination).entry;
	/* A port that is leaving still has entries. */
	if (entry && fdb_port(entry) != self->id && !set_has(&sw->present, fdb_port(entry)))
		entry = 0;
	if (entry)
		sent = send_to(self, frame, fdb_port(entry));
	else if (is_link_local(rte_pktmbuf_mtod(frame->mbuf, const uint8_t *)) &&
		 self->id != sw->host)
		sent = sw->host != NO_PORT && send_to(self, frame, sw->host);
	else
		sent = flood(self, frame);

	if (sent)
		vn_count(&self->counters[entry ? SWITCH_FORWARDED : SWITCH_FLOODED], 1);
	else
		drop(self, frame->mbuf, drop_no_output);
}

static bool
has_another_uplink(const struct switch_task *self, uint16_t vlan)
{
	const struct vswitch *sw = self->sw;

	for (unsigned int index = 0; index < sw->words; index++)
		FOREACH_IN_WORD (id, index,
				 sw->uplinks.word[index] & (sw->vlans[vlan][false].word[index] |
							    sw->vlans[vlan][true].word[index]))
			if (id != self->id)
				return true;
	return false;
}

/*
 * With two uplinks on one network, what is flooded out of one comes back by the other. To believe
 * it would move a local host to the uplink, and hand the host its own frame.
 */
static bool
is_echo(const struct switch_task *self, const struct frame *frame, struct fdb_slot source)
{
	const struct vswitch *sw = self->sw;
	uint64_t destination;

	if (!self->input->keys->uplink || !source.entry ||
	    set_has(&sw->uplinks, fdb_port(source.entry)) ||
	    fdb_age(&sw->fdb, source) > ECHO_TICKS ||
	    !has_another_uplink(self, fdb_vlan(frame->source)))
		return false;
	destination = fdb_find(&sw->fdb, frame->destination).entry;
	return !destination || set_has(&sw->uplinks, fdb_port(destination));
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
	const bool own = found.entry && fdb_port(found.entry) == self->id;
	vn_counter_t refusal = 0;

	if (frame->source & FDB_GROUP_BIT)
		refusal = drop_malformed;
	else if (self->input->keys->check_source && !own)
		refusal = drop_spoofed;
	else if (is_echo(self, frame, found))
		refusal = drop_reflected;
	if (refusal) {
		drop(self, frame->mbuf, refusal);
		return false;
	}
	/* An address of zeros is nobody's. */
	if (frame->source == fdb_vlan_bits(fdb_vlan(frame->source)))
		return true;

	const enum fdb_result result =
		fdb_learn(fdb, frame->source, found, self->id, self->input->max_macs);

	if (result != FDB_UNCHANGED)
		vn_count(&self->counters[counters[result]], 1);
	return true;
}

/* For a frame that is short, refused or has only a priority. Returns NO_VLAN if it is dropped. */
static __rte_noinline uint16_t
admit_slow(struct switch_task *self, struct frame *frame)
{
	const uint8_t *tag = rte_pktmbuf_mtod_offset(frame->mbuf, const uint8_t *, TAG_OFFSET);
	const uint16_t untagged = self->input->untagged;
	vn_counter_t refusal = drop_vlan;

	if (frame->mbuf->data_len < RTE_ETHER_HDR_LEN + frame->tagged * RTE_VLAN_HLEN) {
		refusal = drop_malformed;
	} else if (frame->tagged && !(vn_get16(tag + 2) & TAG_VLAN_BITS) && untagged != NO_VLAN) {
		if (untagged == 0)
			return 0;
		/* A second tag would come to the front at a trunk, and so change the VLAN. */
		if (vn_get16(tag + RTE_VLAN_HLEN) != RTE_ETHER_TYPE_VLAN) {
			frame->mbuf = tag_complete(frame->mbuf, untagged);
			if (frame->mbuf)
				return untagged;
			refusal = drop_no_buffer;
		}
	}
	drop(self, frame->mbuf, refusal);
	return NO_VLAN;
}

static inline void
find_keys(struct frame *frame, const struct fdb_index *index, const uint8_t *data,
	  uint64_t vlan_bits)
{
	const uint64_t destination = vlan_bits | fdb_mac_bits(data);
	const uint64_t source = vlan_bits | fdb_mac_bits(data + RTE_ETHER_ADDR_LEN);

	frame->destination = destination;
	frame->source = source;
	frame->destination_home = fdb_home(index, destination);
	frame->source_home = fdb_home(index, source);
	rte_prefetch0(frame->destination_home);
	rte_prefetch0(frame->source_home);
}

/* First pass: find each frame's VLAN and keys. Returns how many frames are left. */
static inline unsigned int
parse(struct switch_task *self, struct rte_mbuf *const *mbufs, unsigned int count,
      struct frame *frames)
{
	const struct vswitch *sw = self->sw;
	const struct fdb_index index = sw->fdb.index;
	const struct port_keys *keys = self->input->keys;
	const uint16_t untagged = self->input->untagged;
	const struct port_set *untagged_exits = &sw->vlans[untagged][false];
	const uint64_t untagged_bits = fdb_vlan_bits(untagged);
	/* No length is enough for an untagged frame on a port that takes none. */
	const uint32_t least = untagged == NO_VLAN ? UINT32_MAX : RTE_ETHER_HDR_LEN;
	struct frame *frame = frames;

	for (unsigned int i = 0; i < count; i++) {
		const uint8_t *data = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);
		const uint32_t len = mbufs[i]->data_len;
		const bool tagged = vn_get16(data + TAG_OFFSET) == RTE_ETHER_TYPE_VLAN;

		frame->mbuf = mbufs[i];
		frame->tagged = tagged;
		if (!tagged && likely(len >= least)) {
			frame->exits = untagged_exits;
			find_keys(frame++, &index, data, untagged_bits);
			continue;
		}

		uint16_t vlan = vn_get16(data + TAG_OFFSET + 2) & TAG_VLAN_BITS;

		if (unlikely(!tagged || len < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN || vlan == 0 ||
			     !port_keys_tagged(keys, vlan))) {
			vlan = admit_slow(self, frame);
			if (vlan == NO_VLAN)
				continue;
			data = rte_pktmbuf_mtod(frame->mbuf, const uint8_t *);
		}
		frame->exits = &sw->vlans[vlan][true];
		find_keys(frame++, &index, data, fdb_vlan_bits(vlan));
	}
	return frame - frames;
}

/* Second pass: learn each source, and look up each destination. */
static inline void
sort(struct switch_task *self, const struct frame *frames, unsigned int count)
{
	const size_t buffer_size = self->sw->buffer_size;
	const struct port_set *barred = self->input->keys->uplink ? self->barred : NULL;
	const uint16_t now = self->sw->fdb.now;
	const size_t input = self->id;
	struct batch *batch = self->batch;
	char *const buffers = batch->buffers;
	uint32_t forwarded = 0;

	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		const struct fdb_slot source = fdb_search(frame->source_home, frame->source);

		if (likely(source.entry && fdb_port(source.entry) == input))
			fdb_refresh(source, now);
		else if (!learn(self, frame))
			continue;

		const uint64_t entry =
			fdb_search(frame->destination_home, frame->destination).entry;
		const size_t output = fdb_port(entry);

		if (unlikely(!entry || output == input || !set_has(frame->exits, output) ||
			     (barred && set_has(barred, output)))) {
			if (entry && send_to(self, frame, output))
				forwarded++;
			else
				forward_slow(self, frame, entry);
			continue;
		}
		batch_put(batch, output, buffer_at(buffers, buffer_size, output), frame->mbuf);
		forwarded++;
	}
	vn_count(&self->counters[SWITCH_FORWARDED], forwarded);
}

static __rte_noinline enum vn_task_state
switch_burst(struct switch_task *self, struct rte_mbuf **mbufs, uint16_t count)
{
	struct frame frames[VN_MAX_BURST];
	struct vn_tally tally = {.longest = 1};

	for (unsigned int i = 0; i < count; i++) {
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], const void *));
		vn_tally_add(&tally, mbufs[i]);
	}
	count = vn_count_received(vn_task_rxq(&self->task), mbufs, count, &tally);
	self->batch = self->worker->free;
	self->worker->free = self->batch->next;
	sort(self, frames, parse(self, mbufs, count, frames));
	return output_send(self, tally.longest);
}

enum vn_task_state
switch_poll(struct vn_task *task)
{
	struct switch_task *self = container_of(task, struct switch_task, task);
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	uint16_t count;

	if (unlikely(self->batch))
		return output_send(self, 0);
	/* Each task that holds a batch has the worker woken for its next try. */
	if (unlikely(!self->worker->free))
		return VN_WAIT_TIME;
	count = vn_receive_uncounted(vn_task_rxq(task), mbufs, vn_port_policy.burst);
	return count ? switch_burst(self, mbufs, count) : vn_nothing_received(vn_task_rxq(task));
}
