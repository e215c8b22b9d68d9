/* SPDX-License-Identifier: BSD-3-Clause */
#include "ingress.h"

#include "output.h"
#include "run.h"

VN_DROP_REASON(drop_disabled, "switch_disabled");
VN_DROP_REASON(drop_policed, "policed");
VN_DROP_REASON(drop_denied, "filter_denied");

static bool
has_static_source(const struct port_keys *keys, const uint8_t *head)
{
	for (unsigned int i = 0; i < keys->macs.count; i++)
		if (memcmp(keys->macs.entry[i].mac, head + RTE_ETHER_ADDR_LEN,
			   RTE_ETHER_ADDR_LEN) == 0)
			return true;
	return false;
}

/* Each check returns the reason to drop the frame, or 0. */

static vn_counter_t
check_contents(const struct port_keys *keys, const uint8_t *frame, uint32_t len)
{
	if (keys->ips.count > 0 && claims_check(keys, frame, len).verdict)
		return drop_spoofed;
	return keys->allow.filter && allow_check(&keys->allow, frame, len) ? drop_denied : 0;
}

static __rte_noinline vn_counter_t
check_chain(const struct port_keys *keys, const struct rte_mbuf *mbuf)
{
	uint8_t flat[UINT16_MAX];
	const uint32_t len = RTE_MIN(mbuf->pkt_len, (uint32_t)sizeof(flat));

	return check_contents(keys, rte_pktmbuf_read(mbuf, 0, len, flat), len);
}

/* The checks that switching would have made. */
static vn_counter_t
check_wired(struct switch_task *self, union vn_packet packet, bool in_place)
{
	const struct rules *rules = self->rules;
	const uint8_t *head = packet_head(packet, in_place);

	if (rules->keys->check_source && !has_static_source(rules->keys, head))
		return drop_spoofed;
	if ((head[0] & RTE_ETHER_GROUP_ADDR) && rules->flood_rate.ticks_per_unit > 0 &&
	    police(&rules->flood_rate, &self->input->flood_due, &packet, 1, in_place) == 0)
		return drop_flood_limited;
	return 0;
}

/* Frames like one that has passed need no check, if ip= and bpdu-guard are all that is asked. */
static void
remember(struct switch_task *self, const uint8_t *frame, uint32_t len)
{
	const struct rules *rules = self->rules;

	if (rules->wired || rules->keys->allow.filter ||
	    (frame[0] & RTE_ETHER_GROUP_ADDR && rules->keys->bpdu_guard))
		return;
	claims_generalise(rules->keys, frame, len, &self->usual);
	self->usual.mask[0] = rules->keys->bpdu_guard ? RTE_ETHER_GROUP_ADDR : 0;
}

static __rte_noinline vn_counter_t
check_slow(struct switch_task *self, union vn_packet packet, bool in_place)
{
	const struct rules *rules = self->rules;
	const uint8_t *frame = packet_head(packet, in_place);
	const uint32_t len = packet_head_len(packet, in_place);
	vn_counter_t refusal;

	if (len < RTE_ETHER_HDR_LEN)
		return drop_malformed;
	if (rules->keys->bpdu_guard && is_bpdu(frame))
		return drop_denied;
	if (rules->reads_deep) {
		frame = in_place ? packet.frame->data : frame;
		refusal = !in_place && packet.mbuf->next ? check_chain(rules->keys, packet.mbuf)
							 : check_contents(rules->keys, frame, len);
		if (refusal)
			return refusal;
		remember(self, frame, len);
	}
	return rules->wired ? check_wired(self, packet, in_place) : 0;
}

static inline bool
needs_no_check(const struct switch_task *self, union vn_packet packet, bool in_place)
{
	const uint8_t *head = packet_head(packet, in_place);

	if (self->rules->reads_deep)
		return pattern_fits(&self->usual, in_place ? packet.frame->data : head,
				    packet_head_len(packet, in_place));
	return !self->rules->wired && !(head[0] & RTE_ETHER_GROUP_ADDR);
}

static unsigned int
check(struct switch_task *self, union vn_packet **result, unsigned int count, union vn_packet *kept)
{
	const bool in_place = self->batch->in_place;
	union vn_packet *packets = *result;
	unsigned int passed = 0;

	if (unlikely(self->usual_serial != self->rules->serial)) {
		self->usual.least_len = UINT32_MAX;
		self->usual_serial = self->rules->serial;
	}
	if (self->rules->reads_deep && in_place &&
	    pattern_copy_frames(&self->usual, self->worker->frames, count, self->worker->copies))
		return count;
	for (union vn_packet *packet = packets; packet < packets + count; packet++) {
		const vn_counter_t refusal = needs_no_check(self, *packet, in_place)
						     ? 0
						     : check_slow(self, *packet, in_place);

		if (refusal)
			vn_drop_packets(vn_task_rxq(&self->task), refusal, packet, 1, in_place);
		else
			kept[passed++] = *packet;
	}
	*result = kept;
	return passed;
}

static void
send_on_wire(struct switch_task *self, union vn_packet *packets, unsigned int count)
{
	const struct vswitch *sw = self->sw;
	const unsigned int output = self->rules->wire;
	struct batch *batch = self->batch;

	if (output == NO_PORT || !set_has(&sw->in_service, output)) {
		vn_drop_packets(vn_task_rxq(&self->task), drop_no_output, packets, count,
				batch->in_place);
		return;
	}
	batch_put(batch, output, buffer_at(batch->buffers, sw->buffer_size, output), packets, count,
		  batch->in_place);
	vn_count(&self->counters[SWITCH_FORWARDED], count);
}

unsigned int
ingress_screen(struct switch_task *self, union vn_packet **packets, unsigned int count,
	       union vn_packet *kept)
{
	const struct rules *rules = self->rules;
	const bool in_place = self->batch->in_place;
	unsigned int passed = rules->in_service ? count : 0;

	if (passed > 0 && rules->rate.ticks_per_unit > 0)
		passed = police(&rules->rate, &self->input->due, *packets, count, in_place);
	if (unlikely(passed < count))
		vn_drop_packets(vn_task_rxq(&self->task),
				rules->in_service ? drop_policed : drop_disabled, *packets + passed,
				count - passed, in_place);
	if (rules->checks_frames)
		passed = check(self, packets, passed, kept);
	if (!rules->wired || passed == 0)
		return passed;
	send_on_wire(self, *packets, passed);
	return 0;
}
