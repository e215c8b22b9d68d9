/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A burst takes two passes. The first cuts it into runs, finds each one's VLAN and keys, and
 * prefetches their buckets. The second looks them up. A run from a known host to a known one stays
 * in those two loops, and all else is out of line.
 */
#include "forward.h"

#include "bond.h"
#include "ingress.h"
#include "output.h"
#include "run.h"
#include "trace/observe.h"
#include "tunnel.h"

VN_DROP_REASON(drop_vlan, "switch_vlan");

/* Put the port's VLAN in a tag that has only a priority. Returns false for want of an mbuf. */
static bool
complete_tag(union vn_packet *packet, uint16_t vlan, bool in_place)
{
	uint8_t *control;

	if (!in_place && !(packet->mbuf = mbuf_unshare(packet->mbuf)))
		return false;
	control = packet_head(*packet, in_place) + TAG_OFFSET + 2;
	vn_put16(control, vn_get16(control) | vlan);
	return true;
}

/* For a frame that is short, refused or has only a priority. Returns NO_VLAN if it is dropped. */
static __rte_noinline uint16_t
admit_slow(struct switch_task *self, union vn_packet *packet, bool tagged)
{
	const bool in_place = self->batch->in_place;
	const uint8_t *tag = packet_head(*packet, in_place) + TAG_OFFSET;
	const uint16_t untagged = self->rules->untagged;
	vn_counter_t refusal = drop_vlan;

	if (packet_head_len(*packet, in_place) <
	    RTE_ETHER_HDR_LEN + tagged * (uint32_t)RTE_VLAN_HLEN) {
		refusal = drop_malformed;
	} else if (tagged && !(vn_get16(tag + 2) & TAG_VLAN_BITS) && untagged != NO_VLAN) {
		if (untagged == 0)
			return 0;
		/* A second tag would come to the front at a trunk, and so change the VLAN. */
		if (vn_get16(tag + RTE_VLAN_HLEN) != RTE_ETHER_TYPE_VLAN) {
			if (complete_tag(packet, untagged, in_place))
				return untagged;
			refusal = drop_no_buffer;
		}
	}
	vn_drop_packets(vn_task_rxq(&self->task), refusal, packet, 1, in_place);
	return NO_VLAN;
}

static __rte_always_inline void
find_keys(struct run *run, const struct fdb_index *index, const uint8_t *head, uint64_t vlan_bits)
{
	const uint64_t destination = vlan_bits | fdb_mac_bits(head);
	const uint64_t source = vlan_bits | fdb_mac_bits(head + RTE_ETHER_ADDR_LEN);

	run->destination = destination;
	run->source = source;
	run->destination_home = fdb_home(index, destination);
	run->source_home = fdb_home(index, source);
	rte_prefetch0(run->destination_home);
	rte_prefetch0(run->source_home);
}

/* The end of the run that starts at "packet": of frames with the same addresses and tag. */
static __rte_always_inline union vn_packet *
end_of_run(union vn_packet *packet, const union vn_packet *end, const uint8_t *head, bool in_place)
{
	uint64_t first[2];

	memcpy(first, head, sizeof(first));
	while (++packet < end) {
		const uint8_t *next = packet_head(*packet, in_place);

		if (memcmp(next, &first[0], 8) != 0 || memcmp(next + 8, &first[1], 8) != 0 ||
		    packet_head_len(*packet, in_place) < VN_HEAD_LEN)
			break;
	}
	return packet;
}

/* First pass: find each run's VLAN and keys. Returns the end of the runs. */
static __rte_always_inline struct run *
parse(struct switch_task *self, union vn_packet *packet, unsigned int count, struct run *run,
      bool in_place)
{
	const struct vswitch *sw = self->sw;
	const struct fdb_index index = sw->fdb.index;
	const struct vlan_set *takes_tag = &self->rules->tagged;
	const uint16_t untagged = self->rules->untagged;
	const struct port_set *untagged_exits = &sw->vlans[untagged][false];
	const uint64_t untagged_bits = fdb_vlan_bits(untagged);
	/* No length is enough for an untagged frame on a port that takes none. */
	const uint32_t least = untagged == NO_VLAN ? UINT32_MAX : RTE_ETHER_HDR_LEN;

	for (const union vn_packet *end = packet + count; packet < end;) {
		const uint8_t *head = packet_head(*packet, in_place);
		const uint32_t len = packet_head_len(*packet, in_place);
		const bool tagged = vn_get16(head + TAG_OFFSET) == RTE_ETHER_TYPE_VLAN;
		union vn_packet *const first = packet;
		uint16_t vlan;

		run->packets = first;
		run->tagged = tagged;
		if (!tagged && likely(len >= least)) {
			run->exits = untagged_exits;
			find_keys(run, &index, head, untagged_bits);
			packet = end_of_run(packet, end, head, in_place);
			run++->count = packet - first;
			continue;
		}
		vlan = vn_get16(head + TAG_OFFSET + 2) & TAG_VLAN_BITS;
		if (likely(tagged && len >= VN_HEAD_LEN && vlan != 0 &&
			   vlan_set_has(takes_tag, vlan))) {
			packet = end_of_run(packet, end, head, in_place);
		} else {
			vlan = admit_slow(self, packet++, tagged);
			if (vlan == NO_VLAN)
				continue;
			head = packet_head(*first, in_place);
		}
		run->exits = &sw->vlans[vlan][true];
		find_keys(run, &index, head, fdb_vlan_bits(vlan));
		run++->count = packet - first;
	}
	return run;
}

/* Second pass: learn each source, and look up each destination. */
static __rte_always_inline void
sort(struct switch_task *self, const struct run *run, const struct run *end, size_t lookahead,
     bool in_place)
{
	const size_t buffer_size = self->sw->buffer_size;
	const struct port_set *barred = self->rules->kinds ? self->rules->barred : NULL;
	const uint16_t now = self->sw->fdb.now;
	const size_t input = self->id;
	struct batch *batch = self->batch;
	char *const buffers = batch->buffers;
	uint32_t forwarded = 0;

	for (; run < end; run++) {
		const struct fdb_slot source = fdb_search(run->source_home, run->source);

		if (in_place)
			rte_prefetch0(run->packets->frame->data + lookahead);
		if (likely(source.entry && fdb_port(source.entry) == input))
			fdb_refresh(source, now);
		else if (!run_learn(self, run))
			continue;

		const uint64_t entry = fdb_search(run->destination_home, run->destination).entry;
		const size_t output = fdb_port(entry);

		if (unlikely(!entry || output == input || !set_has(run->exits, output) ||
			     (barred && set_has(barred, output)))) {
			run_deliver(self, run, entry);
			continue;
		}
		forwarded += run->count;
		batch_put(batch, output, buffer_at(buffers, buffer_size, output), run->packets,
			  run->count, in_place);
	}
	vn_count(&self->counters[SWITCH_FORWARDED], forwarded);
}

static __rte_always_inline void
take_batch(struct switch_task *self, bool in_place)
{
	self->rules = atomic_load_explicit(&self->input->rules, memory_order_acquire);
	self->batch = self->worker->free;
	self->worker->free = self->batch->next;
	self->batch->in_place = in_place;
	self->batch->unfinished = false;
}

static __rte_always_inline void
fill_batch(struct switch_task *self, union vn_packet *packets, unsigned int count, size_t lookahead,
	   bool in_place)
{
	union vn_packet kept[VN_MAX_BURST];
	struct run runs[VN_MAX_BURST];

	if (unlikely(self->rules->screened))
		count = ingress_screen(self, &packets, count, kept);
	sort(self, runs, parse(self, packets, count, runs, in_place), lookahead, in_place);
}

/* Have a bond's or a tunnel's task take the frames, into the same batch. */
static __rte_always_inline struct switch_task *
enter(const struct switch_task *outer, unsigned int id, union vn_packet *packets,
      unsigned int *count, bool in_place)
{
	struct switch_task *self = outer->sw->members[id]->tasks[outer->task.worker];
	struct vn_queue *rxq = vn_task_rxq(&self->task);
	uint64_t bytes = 0;

	self->rules = atomic_load_explicit(&self->input->rules, memory_order_acquire);
	self->batch = outer->batch;
	if (unlikely(self->batch->noted))
		observe_entered(self, &packets->mbuf, *count);
#pragma GCC unroll 4
	for (size_t i = 0, end = *count; i < end; i++)
		bytes += vn_packet_len(packets[i], in_place);
	vn_count(&rxq->counters[VN_RX_PACKETS], *count);
	vn_count(&rxq->counters[VN_RX_BYTES], bytes);
	if (!in_place && unlikely(rxq->hooks))
		*count = vn_hooks_receive(rxq, &packets->mbuf, *count);
	return self;
}

static __rte_noinline void
fill_from_underlay(struct switch_task *self, union vn_packet *packets, unsigned int count)
{
	union vn_packet kept[VN_MAX_BURST];
	struct run runs[VN_MAX_BURST];
	struct arrivals arrivals;

	if (self->rules->screened)
		count = ingress_screen(self, &packets, count, kept);
	count = tunnel_receive(self, packets, count, &arrivals);
	sort(self, runs, parse(self, packets, count, runs, false), 0, false);
	for (unsigned int first = 0, end; first < arrivals.count; first = end) {
		for (end = first + 1;
		     end < arrivals.count && arrivals.ids[end] == arrivals.ids[first];)
			end++;
		count = end - first;

		struct switch_task *tunnel =
			enter(self, arrivals.ids[first], arrivals.packets + first, &count, false);

		fill_batch(tunnel, arrivals.packets + first, count, 0, false);
	}
}

/* For a bond's member, or an underlay port. */
static __rte_always_inline void
fill_relayed(struct switch_task *const outer, union vn_packet *packets, unsigned int count,
	     size_t lookahead, bool in_place)
{
	struct vn_bond_member *member = outer->rules->in_bond;
	struct switch_task *self = outer;

	if (member) {
		count = vn_bond_receive(member, vn_task_rxq(&outer->task), packets, count,
					in_place);
		if (count == 0)
			return;
		vn_count(&outer->counters[SWITCH_FORWARDED], count);
		self = enter(outer, member->bond->port->id, packets, &count, in_place);
	}
	if (!in_place && (self->rules->kinds & KIND_UNDERLAY))
		fill_from_underlay(self, packets, count);
	else
		fill_batch(self, packets, count, lookahead, in_place);
	if (unlikely(outer->batch->noted))
		observe_drops(outer);
}

static __rte_noinline void
relay_in_place(struct switch_task *self, unsigned int count, size_t lookahead)
{
	fill_relayed(self, self->worker->packets, count, lookahead, true);
}

static __rte_noinline void
relay_mbufs(struct switch_task *self, union vn_packet *packets, unsigned int count)
{
	fill_relayed(self, packets, count, 0, false);
}

static __rte_noinline enum vn_task_state
switch_in_place(struct switch_task *self, uint16_t count, const struct vn_tally *tally)
{
	take_batch(self, true);
	if (unlikely(self->rules->relays))
		relay_in_place(self, count, tally->lookahead);
	else
		fill_batch(self, self->worker->packets, count, tally->lookahead, true);
	return output_write(self, count, tally->longest);
}

/* The task has its batch. */
static __rte_noinline enum vn_task_state
switch_mbufs(struct switch_task *self, union vn_packet *packets, uint16_t count)
{
	struct vn_tally tally = {.longest = 1};
	uint64_t flags = 0;

	for (unsigned int i = 0; i < count; i++) {
		rte_prefetch0(packet_head(packets[i], false));
		vn_tally_add(&tally, packets[i].mbuf->pkt_len);
		flags |= packets[i].mbuf->ol_flags;
	}
	self->batch->unfinished =
		(flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_NONE;
	count = vn_count_received(vn_task_rxq(&self->task), &packets->mbuf, count, &tally);
	if (unlikely(self->rules->relays))
		relay_mbufs(self, packets, count);
	else
		fill_batch(self, packets, count, 0, false);
	return output_send(self, tally.longest);
}

static __rte_always_inline enum vn_task_state
poll_input(struct switch_task *self, bool observed)
{
	struct vn_queue *rxq = vn_task_rxq(&self->task);
	union vn_packet packets[VN_MAX_BURST];
	struct vn_tally tally;
	uint16_t count;

	if (unlikely(self->batch))
		return output_resume(self);
	/* Each task that holds a batch has the worker woken for its next try. */
	if (unlikely(!self->worker->free))
		return VN_WAIT_TIME;
	if (!observed && vn_can_read(rxq) && !self->input->rules->needs_mbufs) {
		count = vn_read(rxq, self->worker->frames, vn_port_policy.burst, &tally);
		return count ? switch_in_place(self, count, &tally) : VN_WAIT_RX;
	}
	if (observed && rxq->port->type->receive_any)
		count = rxq->port->type->receive_any(rxq, &packets->mbuf, self->sw->mbuf_burst);
	else
		count = vn_receive_uncounted(rxq, &packets->mbuf, self->sw->mbuf_burst);
	if (count == 0)
		return vn_nothing_received(rxq);
	take_batch(self, false);
	if (observed)
		observe_received(self, &packets->mbuf, count);
	return switch_mbufs(self, packets, count);
}

static __rte_noinline enum vn_task_state
poll_tapped(struct switch_task *self)
{
	const enum vn_task_state state = poll_input(self, observe_enter(self));

	observe_leave(self);
	return state;
}

enum vn_task_state
switch_poll(struct vn_task *task)
{
	struct switch_task *self = container_of(task, struct switch_task, task);

	if (unlikely(atomic_load_explicit(&self->sw->tap_count, memory_order_relaxed)))
		return poll_tapped(self);
	return poll_input(self, false);
}
