/* SPDX-License-Identifier: BSD-3-Clause */
#include "observe.h"

#include <rte_mbuf_dyn.h>

#include "filter/mbuf.h"
#include "ports/vxlan/tunnel.h"
#include "sched/worker.h"
#include "switch/output.h"

/* Less would have the worker slowed for bursts that then do not fit. */
#define LEAST_ROOM (TAP_RING_SIZE / 16)

static int mark_offset;
static __thread struct switch_task *observed;

int
observe_plan(void)
{
	static const struct rte_mbuf_dynfield mark = {
		.name = "vecnet_trace_mark", .size = sizeof(uint16_t), .align = alignof(uint16_t)};

	mark_offset = rte_mbuf_dynfield_register(&mark);
	return mark_offset < 0
		       ? vn_failure(
				 "cannot set up tracing: the EAL's memory is used up; give it more")
		       : 0;
}

static uint16_t *
mark_of(const struct rte_mbuf *mbuf)
{
	return RTE_MBUF_DYNFIELD(mbuf, mark_offset, uint16_t *);
}

static struct tap_ring *
own_ring(const struct tap *tap)
{
	return &tap->rings[vn_this_worker];
}

static bool
watches(const struct tap *tap, unsigned int id)
{
	return tap->port == NO_PORT || tap->port == id;
}

static bool
watches_input(const struct tap *tap, const struct note *note)
{
	return watches(tap, note->via[0]) || watches(tap, note->via[1]) ||
	       watches(tap, note->via[2]);
}

/* How many frames the tap could have seen by way of this task, so far. */
static uint64_t
count_for(const struct tap *tap, const struct switch_task *self)
{
	const unsigned int id = tap->port;

	if (watches(tap, self->id))
		return vn_task_rxq(&self->task)->counters[VN_RX_PACKETS];
	if (tap->traces || id == PORT_GONE || !set_has(&self->sw->in_service, id))
		return 0;
	return self->worker->outputs[id].txq->counters[VN_TX_PACKETS];
}

bool
observe_enter(struct switch_task *self)
{
	bool wanted = false;

	FOREACH_TAP (tap, self->sw) {
		struct tap_ring *ring = own_ring(tap);

		ring->full = ring->written - ring->read > TAP_RING_SIZE - LEAST_ROOM;
		if (ring->full)
			ring->count_before = count_for(tap, self);
		else
			wanted |= !tap->traces || watches(tap, self->id) ||
				  self->input->rules->relays;
	}
	return wanted;
}

void
observe_leave(const struct switch_task *self)
{
	FOREACH_TAP (tap, self->sw) {
		struct tap_ring *ring = own_ring(tap);
		const uint64_t count = ring->full ? count_for(tap, self) : 0;

		/* More than a burst means that its port has come into service meanwhile. */
		if (ring->full && count - ring->count_before <= VN_MAX_BURST)
			vn_count(&ring->unseen, count - ring->count_before);
	}
	observe_drops(NULL);
}

static bool
matches(const struct tap *tap, const struct rte_mbuf *mbuf)
{
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);

	if (!tap->match.filter)
		return true;
	/* As for allow=, so that "udp" finds a trunk's frames too. */
	if (mbuf->data_len >= VN_HEAD_LEN && vn_get16(frame + TAG_OFFSET) == RTE_ETHER_TYPE_VLAN)
		return allow_check(&tap->match, frame, mbuf->data_len) != ALLOW_NO_MATCH;
	return vn_filter_match_mbuf(tap->match.filter, mbuf);
}

/* Give the captures a frame that a queue has received, sent or dropped. */
static void
capture(const struct switch_task *self, const struct vn_queue *queue, vn_counter_t drop,
	const struct rte_mbuf *mbuf)
{
	const struct batch *batch = self->batch;
	const struct vn_port *port = queue->port;
	const bool outbound = queue >= port->txq;

	FOREACH_TAP (tap, self->sw) {
		/* A frame that another port drops is of interest where it came in, too. */
		if (tap->traces || tap->only_drops != (drop != 0) || own_ring(tap)->full ||
		    !(watches(tap, port->id) ||
		      (drop && watches_input(tap, &batch->notes[*mark_of(mbuf)]))) ||
		    !matches(tap, mbuf))
			continue;
		tap_write(tap,
			  &(struct event){.time = outbound ? vn_clock(CLOCK_REALTIME) : batch->time,
					  .finding = batch->notes[*mark_of(mbuf)].finding,
					  .at = {port->number, drop},
					  .outbound = outbound},
			  NULL, mbuf);
	}
}

/* A port that has an entry or a wire outlasts this burst. */
static uint16_t
number_if_present(const struct vswitch *sw, unsigned int id)
{
	return id != NO_PORT && set_has(&sw->present, id) ? sw->members[id]->port->number : NO_PORT;
}

static struct finding
look_up(const struct switch_task *self, const struct rte_mbuf *mbuf)
{
	const uint8_t *head = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	const bool tagged =
		mbuf->data_len >= VN_HEAD_LEN && vn_get16(head + TAG_OFFSET) == RTE_ETHER_TYPE_VLAN;
	const uint16_t tag = tagged ? vn_get16(head + TAG_OFFSET + 2) & TAG_VLAN_BITS : 0;
	const struct rules *rules = self->rules;
	struct finding found = {self->input->port->number,
				tag
					?: rules->wired ? NO_VLAN
							: rules->untagged,
				TABLE_WIRED, number_if_present(self->sw, rules->wire)};
	struct fdb_slot slot;

	if (rules->wired)
		return found;
	found.table = TABLE_NOT_ASKED;
	if (found.vlan == NO_VLAN || (tag && !vlan_set_has(&rules->tagged, tag)))
		return found;
	slot = fdb_find(&self->sw->fdb, fdb_key(found.vlan, head));
	found.host = slot.entry ? number_if_present(self->sw, fdb_port(slot.entry)) : NO_PORT;
	if (found.host != NO_PORT)
		found.table = fdb_is_static(slot) ? TABLE_STATIC : TABLE_LEARNED;
	else
		found.table = head[0] & RTE_ETHER_GROUP_ADDR ? TABLE_GROUP : TABLE_UNKNOWN;
	return found;
}

void
observe_received(struct switch_task *self, struct rte_mbuf **mbufs, uint16_t count)
{
	struct batch *batch = self->batch;

	batch->noted = count;
	batch->time = vn_clock(CLOCK_REALTIME);
	for (uint16_t i = 0; i < count; i++) {
		struct note *note = &batch->notes[i];

		*mark_of(mbufs[i]) = i;
		rte_pktmbuf_refcnt_update(note->mbuf = mbufs[i], 1);
		note->finding = look_up(self, mbufs[i]);
		note->drop = note->output_count = 0;
		note->via[0] = note->via[1] = note->via[2] = self->id;
		capture(self, vn_task_rxq(&self->task), 0, mbufs[i]);
	}
	observe_drops(self);
}

void
observe_entered(struct switch_task *self, struct rte_mbuf *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct note *note = &self->batch->notes[*mark_of(mbufs[i])];

		note->finding = look_up(self, mbufs[i]);
		note->via[self->input->port->type->traits.is_bond ? 1 : 2] = self->id;
		capture(self, vn_task_rxq(&self->task), 0, mbufs[i]);
	}
	observe_drops(self);
}

/* A port that takes a frame and then drops it tells of the drop first, and that is the news. */
static void
add_outcome(struct note *note, struct outcome outcome)
{
	for (unsigned int i = 0; i < note->output_count; i++)
		if (note->outputs[i].port == outcome.port) {
			note->outputs[i].drop = note->outputs[i].drop ?: outcome.drop;
			return;
		}
	if (note->output_count < RTE_DIM(note->outputs))
		note->outputs[note->output_count++] = outcome;
}

static void
note_outcome(const struct switch_task *self, const struct vn_queue *queue, vn_counter_t drop,
	     const struct rte_mbuf *mbuf)
{
	struct note *note = &self->batch->notes[*mark_of(mbuf)];
	const uint16_t number = queue->port->number;

	if (queue < queue->port->txq)
		note->drop = drop;
	else
		add_outcome(note, (struct outcome){number, drop});
	capture(self, queue, drop, mbuf);
}

static void
watch_drops(const struct vn_queue *queue, vn_counter_t reason, struct rte_mbuf *const *mbufs,
	    unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct note *note = mbufs[i] ? &observed->batch->notes[*mark_of(mbufs[i])] : NULL;

		/* The table may have learned its destination from this very burst. */
		if (note && queue < queue->port->txq)
			note->finding = look_up(observed, note->mbuf);
		/* A tunnel that refuses a frame has not looked inside. */
		if (note && (reason == vn_vxlan_unlisted || reason == vn_vxlan_malformed))
			note->finding = (struct finding){note->finding.input, NO_VLAN,
							 TABLE_NOT_ASKED, NO_PORT};
		if (note)
			note_outcome(observed, queue, reason, mbufs[i]);
	}
}

void
observe_drops(struct switch_task *self)
{
	observed = self;
	vn_drop_watcher = self ? watch_drops : NULL;
}

uint16_t
observe_send(struct switch_task *self, struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	const uint16_t count = buffer->count;
	struct rte_mbuf *held[VN_MAX_BURST];
	uint16_t sent;

	/* Only the port can say which frames leave, and by then it may have freed them. */
	for (uint16_t i = 0; i < count; i++)
		rte_pktmbuf_refcnt_update(held[i] = buffer->mbufs[buffer->first + i], 1);
	sent = output_offer(self, buffer, txq);
	for (uint16_t i = 0; i < sent && i < count; i++)
		note_outcome(self, txq, 0, held[i]);
	rte_pktmbuf_free_bulk(held, count);
	return sent;
}

void
observe_sent(const struct vn_queue *txq, struct rte_mbuf *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; observed && i < count; i++)
		note_outcome(observed, txq, 0, mbufs[i]);
}

void
observe_send_made(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	if (unlikely(observed))
		observe_send(observed, buffer, txq);
	else
		vn_tx_buffer_send(buffer, txq);
}

static bool
has_drop(const struct note *note)
{
	bool any = note->drop;

	for (unsigned int i = 0; i < note->output_count; i++)
		any |= note->outputs[i].drop != 0;
	return any;
}

void
observe_done(struct switch_task *self)
{
	struct batch *batch = self->batch;

	for (const struct note *note = batch->notes; note < batch->notes + batch->noted; note++) {
		const struct event event = {.time = batch->time,
					    .finding = note->finding,
					    .at = {note->finding.input, note->drop},
					    .output_count = note->output_count};

		FOREACH_TAP (tap, self->sw)
			if (tap->traces && !own_ring(tap)->full && watches_input(tap, note) &&
			    (!tap->only_drops || has_drop(note)) && matches(tap, note->mbuf))
				tap_write(tap, &event, note->outputs, note->mbuf);
		rte_pktmbuf_free(note->mbuf);
	}
	batch->noted = 0;
	observe_drops(NULL);
}
