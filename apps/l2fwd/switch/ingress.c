/* SPDX-License-Identifier: BSD-3-Clause */
#include "ingress.h"

#include <smmintrin.h>

#include "output.h"
#include "run.h"

#define LINE RTE_CACHE_LINE_SIZE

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

/* A pattern, in registers. */
struct usual {
	__m128i bits[3], mask[3];
	uint32_t least_len;
};

static __rte_always_inline struct usual
load_usual(const struct claim_pattern *pattern)
{
	const __m128i *bits = (const __m128i *)pattern->bits,
		      *mask = (const __m128i *)pattern->mask;

	static_assert(PATTERN_LEN == 3 * sizeof(__m128i), "three vectors");
	return (struct usual){
		{bits[0], bits[1], bits[2]}, {mask[0], mask[1], mask[2]}, pattern->least_len};
}

static __rte_always_inline bool
is_usual(const struct usual *usual, __m128i first, __m128i second, __m128i third, uint32_t len)
{
	const __m128i differences = ((first ^ usual->bits[0]) & usual->mask[0]) |
				    ((second ^ usual->bits[1]) & usual->mask[1]);

	return _mm_testz_si128(differences | ((third ^ usual->bits[2]) & usual->mask[2]),
			       _mm_set1_epi8(-1)) &&
	       len >= usual->least_len;
}

/*
 * Move frames out of their sender's reach, to "*room", up to and with the first that is not usual.
 * Returns how many came before that one.
 */
static __rte_noinline unsigned int
copy_while_usual(const struct claim_pattern *pattern, struct vn_frame *frames, unsigned int count,
		 uint8_t **room)
{
	const struct usual usual = load_usual(pattern);
	__m128i *to = (__m128i *)*room;
	struct vn_frame *frame;

	for (frame = frames; frame < frames + count; frame++) {
		/* Volatile, so that the bytes that are judged are the very ones that are stored. */
		const volatile __m128i_u *from = (const volatile __m128i_u *)frame->data;
		const __m128i *head = (const __m128i *)frame->head;
		const __m128i second = _mm_blend_epi16(from[1], head[1], 1), third = from[2];
		const size_t len = frame->len;

		/* The head is what will be sent, and the sender may have changed its own since. */
		to[0] = head[0];
		to[1] = second;
		to[2] = third;
		to[3] = from[3];
		frame->data = (const uint8_t *)to;
		to += LINE / sizeof(*to);
		for (size_t at = LINE; unlikely(at < len); at += LINE)
			for (size_t i = 0; i < LINE / sizeof(*to); i++)
				*to++ = from[at / sizeof(*to) + i];
		if (unlikely(!is_usual(&usual, head[0], second, third, len)))
			break;
	}
	*room = (uint8_t *)to;
	return frame - frames;
}

static unsigned int
count_usual_mbufs(const struct claim_pattern *pattern, const union vn_packet *packets,
		  unsigned int count)
{
	const struct usual usual = load_usual(pattern);
	unsigned int passed = 0;

	for (; passed < count; passed++) {
		const struct rte_mbuf *mbuf = packets[passed].mbuf;
		const __m128i_u *frame = rte_pktmbuf_mtod(mbuf, const __m128i_u *);

		if (mbuf->data_len < PATTERN_LEN ||
		    !is_usual(&usual, frame[0], frame[1], frame[2], mbuf->data_len))
			break;
	}
	return passed;
}

/* How many of these frames, from the first on, need no check_slow(). */
static unsigned int
count_usual(struct switch_task *self, const union vn_packet *packets, unsigned int count,
	    uint8_t **room)
{
	const bool in_place = self->batch->in_place;
	unsigned int passed = 0;

	/* The burst's frames still lie in order in the worker's array. */
	if (self->rules->reads_deep && in_place)
		return copy_while_usual(&self->usual, packets->frame, count, room);
	if (self->rules->reads_deep)
		return count_usual_mbufs(&self->usual, packets, count);
	while (!self->rules->wired && passed < count &&
	       !(*packet_head(packets[passed], in_place) & RTE_ETHER_GROUP_ADDR))
		passed++;
	return passed;
}

static unsigned int
check(struct switch_task *self, union vn_packet **result, unsigned int count, union vn_packet *kept)
{
	const bool in_place = self->batch->in_place;
	union vn_packet *packets = *result;
	uint8_t *room = self->worker->copies;
	unsigned int passed = 0;

	if (unlikely(self->usual_serial != self->rules->serial)) {
		self->usual.least_len = UINT32_MAX;
		self->usual_serial = self->rules->serial;
	}
	for (unsigned int next = 0; next < count;) {
		const unsigned int usual = count_usual(self, packets + next, count - next, &room);
		vn_counter_t refusal;

		if (likely(usual == count))
			return count;
		for (const unsigned int end = next + usual; next < end;)
			kept[passed++] = packets[next++];
		if (next == count)
			break;
		refusal = check_slow(self, packets[next], in_place);
		if (refusal)
			vn_drop_packets(vn_task_rxq(&self->task), refusal, &packets[next++], 1,
					in_place);
		else
			kept[passed++] = packets[next++];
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
