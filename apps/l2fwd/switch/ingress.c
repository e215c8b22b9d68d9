/* SPDX-License-Identifier: BSD-3-Clause */
#include "ingress.h"

#include <rte_ip.h>

#include "output.h"
#include "run.h"
#include "tenant/claims.h"

#define LINE RTE_CACHE_LINE_SIZE
#define IPV4_SOURCE (RTE_ETHER_HDR_LEN + offsetof(struct rte_ipv4_hdr, src_addr))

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

/* The next four return the reason to drop the frame, or 0. */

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

static __rte_noinline vn_counter_t
check_slow(struct switch_task *self, union vn_packet packet, bool in_place)
{
	const struct rules *rules = self->rules;
	const uint8_t *head = packet_head(packet, in_place);
	const uint32_t len = packet_head_len(packet, in_place);
	vn_counter_t refusal = 0;

	if (len < RTE_ETHER_HDR_LEN)
		return drop_malformed;
	if (rules->keys->bpdu_guard && is_bpdu(head))
		return drop_denied;
	/* The head is what will be sent, and the sender may have changed its own since. */
	if (rules->reads_deep && in_place)
		refusal = check_contents(
			rules->keys, memcpy((uint8_t *)packet.frame->data, head, VN_HEAD_LEN), len);
	else if (rules->reads_deep)
		refusal = packet.mbuf->next ? check_chain(rules->keys, packet.mbuf)
					    : check_contents(rules->keys, head, len);
	return refusal ?: rules->wired ? check_wired(self, packet, in_place) : 0;
}

/* Move a frame out of its sender's reach. Returns where the next may go. */
static __rte_always_inline uint8_t *
take_copy(struct vn_frame *frame, uint8_t *to)
{
	const uint8_t *from = frame->data;
	const size_t len = frame->len;

	frame->data = memcpy(to, from, LINE);
	if (unlikely(len > LINE))
		to = (uint8_t *)memcpy(to + LINE, from + LINE, len - LINE) +
		     RTE_ALIGN_FLOOR(len - 1, LINE) - LINE;
	/* Or the compiler could read the sender's bytes again in place of these. */
	atomic_signal_fence(memory_order_seq_cst);
	return to + LINE;
}

/* Whether it is plain IPv4 from the port's first prefix, as most frames are. */
static __rte_always_inline bool
is_usual(const uint8_t *head, const uint8_t *frame, uint32_t len, uint32_t network, uint32_t mask)
{
	uint32_t source;

	memcpy(&source, frame + IPV4_SOURCE, sizeof(source));
	return memcmp(head + TAG_OFFSET, "\x08\0", RTE_ETHER_TYPE_LEN) == 0 &&
	       len >= IPV4_SOURCE + sizeof(source) && (source & mask) == network;
}

static __rte_always_inline unsigned int
check_all(struct switch_task *self, union vn_packet *packets, unsigned int count,
	  union vn_packet *kept, bool in_place, bool deep)
{
	const struct rules *rules = self->rules;
	const bool quick = !rules->wired && !rules->keys->allow.filter;
	const uint32_t network = quick ? rules->network : 1, mask = quick ? rules->mask : 0;
	const uint8_t group_bit = rules->keys->bpdu_guard;
	uint8_t *room = self->worker->copies;
	union vn_packet *next = kept;

	for (union vn_packet *packet = packets; packet < packets + count; packet++) {
		const union vn_packet each = *packet;
		const uint8_t *head = packet_head(each, in_place), *frame = in_place ? room : head;
		const uint32_t len = packet_head_len(each, in_place);
		vn_counter_t refusal;

		if (deep && in_place)
			room = take_copy(each.frame, room);
		if (likely((deep ? is_usual(head, frame, len, network, mask) : quick) &&
			   !(head[0] & group_bit)) ||
		    !(refusal = check_slow(self, each, in_place)))
			*next++ = each;
		else
			vn_drop_packets(vn_task_rxq(&self->task), refusal, packet, 1, in_place);
	}
	return next - kept;
}

static unsigned int
check(struct switch_task *self, union vn_packet *packets, unsigned int count, union vn_packet *kept)
{
	const bool deep = self->rules->reads_deep;

	if (!self->batch->in_place)
		return check_all(self, packets, count, kept, false, deep);
	return deep ? check_all(self, packets, count, kept, true, true)
		    : check_all(self, packets, count, kept, true, false);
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
ingress_screen(struct switch_task *self, union vn_packet *packets, unsigned int count,
	       union vn_packet *kept)
{
	const struct rules *rules = self->rules;
	const bool in_place = self->batch->in_place;
	unsigned int passed = rules->in_service ? count : 0;

	if (passed > 0 && rules->rate.ticks_per_unit > 0)
		passed = police(&rules->rate, &self->input->due, packets, count, in_place);
	if (unlikely(passed < count))
		vn_drop_packets(vn_task_rxq(&self->task),
				rules->in_service ? drop_policed : drop_disabled, packets + passed,
				count - passed, in_place);
	if (rules->checks_frames)
		passed = check(self, packets, passed, kept);
	else
		memcpy(kept, packets, passed * sizeof(*kept));
	if (!rules->wired || passed == 0)
		return passed;
	send_on_wire(self, kept, passed);
	return 0;
}
