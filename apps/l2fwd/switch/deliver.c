/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs that change their tag, are flooded, or have nowhere to go. */
#include "output.h"
#include "run.h"

VN_DROP_REASON(drop_no_output, "switch_no_output");
VN_DROP_REASON(drop_isolated, "switch_isolated");
VN_DROP_REASON(drop_flood_limited, "flood_limited");

/* Those that a run may leave by, in one of its two forms. */
struct outputs {
	unsigned int count;
	uint16_t id[VN_MAX_PORTS];
};

static inline void
find_outputs(const struct switch_task *self, const struct port_set *set, struct outputs *outputs)
{
	const unsigned int words = self->sw->words;
	unsigned int count = 0;

	/* A joining port is barred before it is in a VLAN, so these are read in the other order. */
	for (unsigned int i = 0; i < words; i++) {
		const uint64_t members = set->word[i];

		FOREACH_IN_WORD (id, i, members & ~self->rules->barred->word[i])
			if (id != self->id)
				outputs->id[count++] = id;
	}
	outputs->count = count;
}

/* Make the run's other form, as a copy if the first is still needed. Returns how many it made. */
static inline unsigned int
toggle_tags(const struct switch_task *self, const struct run *run, union vn_packet *result,
	    bool copy)
{
	const uint16_t vlan = fdb_vlan(run->source);
	const union vn_packet *const end = run->packets + run->count;
	const bool tagged = run->tagged;
	unsigned int count = 0;

	if (self->batch->in_place) {
		for (const union vn_packet *packet = run->packets; packet < end; packet++) {
			struct vn_frame *frame = copy ? second_form(packet->frame) : packet->frame;

			if (copy)
				*frame = *packet->frame;
			result[count].frame = frame;
			count += frame_toggle_tag(frame, tagged, vlan);
		}
		return count;
	}
	for (const union vn_packet *packet = run->packets; packet < end; packet++) {
		struct rte_mbuf *mbuf = packet->mbuf;

		if (copy)
			mbuf = rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX);
		result[count].mbuf = mbuf ? mbuf_toggle_tag(mbuf, tagged, vlan) : NULL;
		count += result[count].mbuf != NULL;
	}
	return count;
}

/* The outputs share the frames. "lost" more were for them, and could not be made. */
static inline void
put_all(const struct switch_task *self, const uint16_t *outputs, unsigned int output_count,
	const union vn_packet *packets, unsigned int count, unsigned int lost)
{
	struct batch *batch = self->batch;
	const bool in_place = batch->in_place;

	for (unsigned int i = 0; !in_place && output_count > 1 && i < count; i++)
		rte_pktmbuf_refcnt_update(packets[i].mbuf, (int16_t)(output_count - 1));
	for (unsigned int i = 0; i < output_count; i++) {
		struct vn_tx_buffer *buffer =
			buffer_at(batch->buffers, self->sw->buffer_size, outputs[i]);

		if (likely(count > 0))
			batch_put(batch, outputs[i], buffer, packets, count, in_place);
		if (unlikely(lost > 0))
			vn_count_drops(self->worker->outputs[outputs[i]].txq,
				       in_place ? vn_tx_oversize : drop_no_buffer, lost);
	}
}

/* Returns false if the run may not go there. */
static inline bool
send_to(const struct switch_task *self, const struct run *run, uint16_t output)
{
	const bool as_it_is = set_has(run->exits, output);
	union vn_packet toggled[VN_MAX_BURST];
	unsigned int count;

	if (!(as_it_is || set_has(&self->sw->vlans[fdb_vlan(run->source)][!run->tagged], output)) ||
	    output == self->id || set_has(self->rules->barred, output))
		return false;
	count = as_it_is ? run->count : toggle_tags(self, run, toggled, false);
	put_all(self, &output, 1, as_it_is ? run->packets : toggled, count, run->count - count);
	return true;
}

/* Returns false if there are no outputs. */
static __rte_noinline bool
flood(const struct switch_task *self, const struct run *run)
{
	const uint16_t vlan = fdb_vlan(run->source);
	struct outputs same, other;

	find_outputs(self, run->exits, &same);
	other.count = 0;
	/* In the network with no number, a frame keeps what it has. */
	if (vlan != 0)
		find_outputs(self, &self->sw->vlans[vlan][!run->tagged], &other);
	if (other.count > 0) {
		union vn_packet toggled[VN_MAX_BURST];
		const unsigned int count = toggle_tags(self, run, toggled, same.count > 0);

		put_all(self, other.id, other.count, toggled, count, run->count - count);
	}
	put_all(self, same.id, same.count, run->packets, run->count, 0);
	self->batch->flooded = true;
	return same.count + other.count > 0;
}

/* Drop those of the run's frames that are over flood-rate=, and return the rest. */
static __rte_noinline struct run
limit_flood(struct switch_task *self, const struct run *run)
{
	struct run passed = *run, over = *run;

	passed.count = police(&self->rules->flood_rate, &self->input->flood_due, run->packets,
			      run->count, self->batch->in_place);
	over.packets += passed.count;
	over.count -= passed.count;
	run_drop(self, &over, drop_flood_limited);
	return passed;
}

/* Whether the run would have had somewhere to go, but for both ports being isolated. */
static bool
is_isolated(const struct switch_task *self, const struct run *run, uint64_t entry)
{
	const struct port_set *isolated = &self->sw->of_kind[KIND_ISOLATED];
	const struct port_set *vlan = self->sw->vlans[fdb_vlan(run->source)];

	if (!(self->rules->kinds & KIND_ISOLATED))
		return false;
	if (entry)
		return fdb_port(entry) != self->id && set_has(isolated, fdb_port(entry));
	for (unsigned int i = 0; i < self->sw->words; i++)
		FOREACH_IN_WORD (id, i,
				 isolated->word[i] & (vlan[false].word[i] | vlan[true].word[i]))
			if (id != self->id)
				return !is_link_local(
					packet_head(run->packets[0], self->batch->in_place));
	return false;
}

void
run_deliver(struct switch_task *self, const struct run *run, uint64_t entry)
{
	const struct vswitch *sw = self->sw;
	struct run passed;
	bool sent;

	if (!entry && !(run->destination & FDB_GROUP_BIT))
		entry = fdb_find(&sw->fdb, run->destination).entry;
	/* A port that is leaving still has entries. */
	if (entry && fdb_port(entry) != self->id && !set_has(&sw->present, fdb_port(entry)))
		entry = 0;
	if (unlikely(self->rules->flood_rate.ticks_per_unit > 0) && !entry) {
		passed = limit_flood(self, run);
		run = &passed;
		if (run->count == 0)
			return;
	}
	if (entry)
		sent = send_to(self, run, fdb_port(entry));
	else if (is_link_local(packet_head(run->packets[0], self->batch->in_place)) &&
		 self->id != sw->host)
		sent = sw->host != NO_PORT && send_to(self, run, sw->host);
	else
		sent = flood(self, run);

	if (sent)
		vn_count(&self->counters[entry ? SWITCH_FORWARDED : SWITCH_FLOODED], run->count);
	else
		run_drop(self, run, is_isolated(self, run, entry) ? drop_isolated : drop_no_output);
}
