/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames into mbufs. Each gets an mbuf fresh from the pool, since a NIC may hold a
 * sent one for any length of time. Its payload is the zeros that the pool began with, unless
 * some stream has --payload.
 */
#include "packet/bytes.h"
#include "packet/mbuf.h"
#include "random.h"
#include "stream.h"

/* What a frame's fields add to its two checksums. */
struct sums {
	uint64_t ip, l4;
};

static inline uint16_t
complement(uint64_t sum)
{
	/* Adding a number to itself rotated by half leaves the folded sum in the upper half. */
	const uint32_t half = (sum + (sum << 32 | sum >> 32)) >> 32;

	return ~((half + (half << 16 | half >> 16)) >> 16);
}

/* Set the lengths, and return the sums with those and all else that is the same in each frame. */
static __rte_always_inline struct sums
put_lengths(const struct stream *stream, uint8_t *frame, uint32_t len, struct sums sums)
{
	const uint32_t ip_len = len - stream->headers.l2_len,
		       l4_len = ip_len - stream->headers.l3_len;

	vn_put16(frame + stream->at.ip_length, stream->headers.ipv6 ? l4_len : ip_len);
	if (stream->at.udp_length)
		vn_put16(frame + stream->at.udp_length, l4_len);
	return (struct sums){sums.ip + stream->ip_sum + ip_len,
			     sums.l4 + stream->l4_sum + stream->length_in_l4_sum * l4_len};
}

static __rte_always_inline void
put_checksums(struct places at, uint8_t *frame, struct sums sums)
{
	const uint16_t l4 = complement(sums.l4);

	if (at.ip_checksum)
		vn_put16(frame + at.ip_checksum, complement(sums.ip));
	/* In UDP, 0 would mean that there is none. */
	if (at.l4_checksum)
		vn_put16(frame + at.l4_checksum, unlikely(l4 == 0) && at.udp_length ? 0xffff : l4);
}

void
stream_seal(struct stream *stream)
{
	put_checksums(stream->at, stream->head,
		      put_lengths(stream, stream->head, stream->cycle.len[0], (struct sums){0}));
}

/* A flow's number has one digit for each variable. */
static __rte_always_inline struct sums
put_variables(const struct stream *stream, uint8_t *frame, uint64_t number, uint64_t flow)
{
	const struct variable *variable = stream->variables,
			      *end = variable + stream->variable_count;
	uint64_t history = 0; /* of the earlier digits, so that a slow one looks random too */
	struct sums sums = {0};

	for (; variable < end; variable++) {
		uint32_t value;

		if (variable->order == FRESH) {
			value = random_pick(variable->key, number, variable->count);
		} else {
			const uint64_t rest = rte_reciprocal_divide_u64(flow, &variable->divisor);
			const uint32_t digit = flow - rest * variable->count;

			value = variable->order == IN_ORDER
					? digit
					: random_shuffle(random_mix(variable->key, history), digit,
							 variable->count);
			history = history * variable->count + digit;
			flow = rest;
		}
		value += variable->first;
		if (variable->wide)
			vn_put32(frame + variable->offset, value);
		else
			vn_put16(frame + variable->offset, value);
		sums.ip += variable->in_ip_sum ? value : 0;
		sums.l4 += variable->in_l4_sum ? value : 0;
	}
	return sums;
}

static uint32_t
payload_offset(const struct stream *stream)
{
	return vn_headers_len(&stream->headers) + (stream->stamped ? STAMP_SIZE : 0);
}

/* Where in the stream's payload bytes this frame's start. It is even, to keep the sums in step. */
static uint32_t
payload_start(const struct payload *payload, uint64_t number)
{
	return 2 * random_pick(payload->key, number, payload->starts);
}

/* The payload is only summed here. It is copied once the frame has all its mbufs. */
static __rte_noinline struct sums
put_extras(const struct stream *stream, uint8_t *frame, uint32_t len, uint64_t number,
	   struct sums sums)
{
	uint64_t turn = number;

	for (const struct varying_mark *mark = stream->marks;
	     mark < stream->marks + stream->mark_count; mark++) {
		const struct mark *values = mark->values;
		const uint16_t bits =
			values->value[values->random ? random_pick(mark->key, number, values->count)
						     : turn % values->count]
			<< mark->shift;

		if (!values->random)
			turn /= values->count;
		vn_put16(frame + mark->offset, vn_get16(frame + mark->offset) | bits);
		sums.ip += mark->in_ip_sum ? bits : 0;
		sums.l4 += mark->in_l4_sum ? bits : 0;
	}
	if (stream->group_address)
		vn_group_mac(frame, frame + stream->group_address, stream->headers.ipv6);
	if (stream->payload) {
		const uint32_t *before =
			stream->payload->sum_before + payload_start(stream->payload, number);

		sums.l4 += before[len - payload_offset(stream)] - before[0];
	}
	return sums;
}

/* What stays in registers through a burst. */
struct mould {
	__m128i head[4], rearm;
	const uint8_t *rest; /* of the head, or NULL if no frame of the pool has more */
};

static __rte_always_inline struct mould
mould_of(const struct stream *stream, const uint8_t *head)
{
	struct mould mould = {.rearm =
				      _mm_set_epi64x((int64_t)stream->offloads,
						     (int64_t)vn_mbuf_rearm(RTE_MBUF_PORT_INVALID)),
			      .rest = stream->long_heads ? head + sizeof(mould.head) : NULL};

	memcpy(mould.head, head, sizeof(mould.head));
	return mould;
}

static __rte_always_inline uint8_t *
cast(const struct mould *mould, struct rte_mbuf *mbuf, uint32_t len)
{
	uint8_t *frame = vn_mbuf_arm(mbuf, mould->rearm, len);

#pragma GCC unroll 4
	for (size_t i = 0; i < RTE_DIM(mould->head); i++)
		_mm_storeu_si128((__m128i *)frame + i, mould->head[i]);
	if (mould->rest)
		memcpy(frame + sizeof(mould->head), mould->rest, STREAM_HEAD - sizeof(mould->head));
	return frame;
}

static __rte_always_inline uint64_t
step(uint64_t value, uint64_t stride, uint64_t limit)
{
	value += stride;
	return likely(value < limit)   ? value
	       : value - limit < limit ? value - limit
				       : value % limit;
}

static __rte_noinline void
cast_constant(const struct stream *stream, struct rte_mbuf **mbufs, unsigned int count)
{
	const struct mould mould = mould_of(stream, stream->head);
	const uint32_t len = stream->cycle.len[0];

	if (stream->method == PREFILLED) {
#pragma GCC unroll 4
		for (unsigned int i = 0; i < count; i++)
			vn_mbuf_arm(mbufs[i], mould.rearm, len);
		return;
	}
	for (unsigned int i = 0; i < count; i++)
		cast(&mould, mbufs[i], len);
}

static void
fill_buffer(struct rte_mempool *pool __rte_unused, void *stream, void *mbuf,
	    unsigned int index __rte_unused)
{
	memcpy((char *)((struct rte_mbuf *)mbuf)->buf_addr + RTE_PKTMBUF_HEADROOM,
	       ((const struct stream *)stream)->head, STREAM_HEAD);
}

void
stream_prefill(struct stream *stream)
{
	/* Preparing an offload writes to the frame, and a chain's later parts must be zeros. */
	if (stream->method != CONSTANT || stream->offloads || stream->chains)
		return;
	rte_mempool_obj_iter(stream->pool, fill_buffer, stream);
	stream->method = PREFILLED;
}

/* Frames that differ from "head" only in the first variable and the sequence number. */
static __rte_always_inline void
cast_run(const struct lane *lane, const uint8_t *head, struct sums base, struct rte_mbuf **mbufs,
	 unsigned int count, unsigned int width, bool stamped)
{
	const struct stream *stream = lane->stream;
	const struct variable *variable = stream->variables;
	const struct mould mould = mould_of(stream, head);
	const size_t offset = variable->offset,
		     sequence_at = vn_headers_len(&stream->headers) + STAMP_SEQUENCE;
	const uint32_t len = stream->cycle.len[0], stride = lane->stride,
		       sequence = lane->stamp.sequence;
	const uint32_t in_ip = -variable->in_ip_sum, in_l4 = -variable->in_l4_sum;
	const uint32_t first = width ? variable->first + lane->flow % variable->count : 0;
	struct places at = stream->at;

	/* A port is not in the IP checksum, which the head has already. */
	if (width < 4)
		at.ip_checksum = 0;
	for (uint32_t i = 0, added = 0; i < count; i++, added += stride) {
		uint8_t *frame = cast(&mould, mbufs[i], len);
		struct sums sums = base;

		if (width == 2) {
			vn_put16(frame + offset, first + added);
			sums.l4 += added;
		} else if (width == 4) {
			vn_put32(frame + offset, first + added);
			sums.ip += added & in_ip;
			sums.l4 += added & in_l4;
		}
		if (stamped) {
			vn_put32(frame + sequence_at, sequence + i);
			sums.l4 += sequence + i;
		}
		put_checksums(at, frame, sums);
	}
}

/* How many of the next frames differ in no variable but the first. */
static unsigned int
run_length(const struct lane *lane, unsigned int most)
{
	const struct stream *stream = lane->stream;
	uint64_t room;

	if (stream->variable_count == 0)
		return most;
	room = RTE_MIN(stream->flows - lane->flow,
		       stream->variables->count - lane->flow % stream->variables->count);
	return room >= (uint64_t)most * lane->stride ? most : (room - 1) / lane->stride + 1;
}

static __rte_noinline void
cast_in_runs(struct lane *lane, struct rte_mbuf **mbufs, unsigned int count)
{
	const struct stream *stream = lane->stream;
	const unsigned int width = stream->variable_count == 0 ? 0
				   : stream->variables->wide   ? 4
							       : 2;

	for (unsigned int run; count > 0; mbufs += run, count -= run) {
		uint8_t head[STREAM_HEAD];
		struct sums sums;

		memcpy(head, stream->head, sizeof(head));
		sums = put_lengths(stream, head, stream->cycle.len[0],
				   put_variables(stream, head, 0, lane->flow));
		if (stream->stamped)
			sums.l4 +=
				stamp_write(head + vn_headers_len(&stream->headers),
					    (struct stamp){lane->stamp.lane, 0, lane->stamp.time});
		put_checksums(stream->at, head, sums);
		run = run_length(lane, count);
		/* One body, specialised for the usual cases. */
		if (width == 2 && !stream->stamped)
			cast_run(lane, head, sums, mbufs, run, 2, false);
		else if (width == 0)
			cast_run(lane, head, sums, mbufs, run, 0, stream->stamped);
		else
			cast_run(lane, head, sums, mbufs, run, width, stream->stamped);
		lane->stamp.sequence += run;
		lane->flow = step(lane->flow, (uint64_t)run * lane->stride, stream->flows);
	}
}

/* Returns the frames' bytes. */
static __rte_noinline uint64_t
cast_singly(struct lane *shared, struct rte_mbuf **mbufs, unsigned int count)
{
	struct lane lane = *shared;
	const struct stream *stream = lane.stream;
	const struct mould mould = mould_of(stream, stream->head);
	const uint32_t cycle = stream->cycle.count;
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++) {
		const uint32_t len = stream->cycle.len[lane.position];
		uint8_t *frame = cast(&mould, mbufs[i], len);
		struct sums sums =
			put_variables(stream, frame, lane.next + i * lane.stride, lane.flow);

		if (unlikely(stream->has_extras))
			sums = put_extras(stream, frame, len, lane.next + i * lane.stride, sums);
		if (stream->stamped)
			sums.l4 +=
				stamp_write(frame + vn_headers_len(&stream->headers), lane.stamp);
		put_checksums(stream->at, frame, put_lengths(stream, frame, len, sums));
		bytes += len;
		lane.stamp.sequence++;
		if (stream->flows > 1)
			lane.flow = step(lane.flow, lane.stride, stream->flows);
		if (cycle > 1)
			lane.position = step(lane.position, lane.stride, cycle);
	}
	*shared = lane;
	return bytes;
}

/* A frame longer than an mbuf goes on in others. Returns false if the pool runs dry. */
static bool
extend(struct rte_mbuf *head, uint32_t room)
{
	struct rte_mbuf *last = head;

	head->data_len = RTE_MIN(head->pkt_len, room);
	for (uint32_t left = head->pkt_len - head->data_len; left > 0; left -= last->data_len) {
		last = last->next = rte_pktmbuf_alloc(head->pool);
		if (!last)
			return false;
		head->nb_segs++;
		last->data_len = RTE_MIN(left, room);
		memset(rte_pktmbuf_mtod(last, void *), 0, STREAM_HEAD);
	}
	return true;
}

static void
copy_payload(const struct stream *stream, struct rte_mbuf *mbuf, uint64_t number)
{
	const uint8_t *bytes = stream->payload->bytes + payload_start(stream->payload, number);

	for (uint32_t at = payload_offset(stream); mbuf; mbuf = mbuf->next, at = 0) {
		memcpy(rte_pktmbuf_mtod_offset(mbuf, void *, at), bytes, mbuf->data_len - at);
		bytes += mbuf->data_len - at;
	}
}

static __rte_noinline bool
finish_slow(const struct lane *lane, struct rte_mbuf **mbufs, unsigned int count)
{
	const struct stream *stream = lane->stream;
	const uint32_t room = rte_pktmbuf_data_room_size(stream->pool) - RTE_PKTMBUF_HEADROOM;
	const struct vn_headers *headers = &stream->headers;

	for (unsigned int i = 0; i < count; i++) {
		mbufs[i]->tx_offload = rte_mbuf_tx_offload(headers->l2_len, headers->l3_len,
							   headers->l4_len, 0, 0, 0, 0);
		if (!extend(mbufs[i], room))
			return false;
		if (stream->payload)
			copy_payload(stream, mbufs[i], lane->next + i * lane->stride);
	}
	return true;
}

bool
lane_build(struct lane *lane, struct vn_tx_buffer *buffer, unsigned int count, uint64_t now)
{
	const struct stream *stream = lane->stream;
	struct rte_mbuf **mbufs = buffer->mbufs;
	const uint64_t flow = lane->flow;
	const uint32_t position = lane->position, sequence = lane->stamp.sequence;

	if (unlikely(rte_mempool_get_bulk(stream->pool, (void **)mbufs, count) < 0))
		return false;
	if (stream->method != PREFILLED && stream->on_a_wire)
		vn_mbufs_prefetch_to_write(mbufs, count);
	lane->stamp.time = now;
	buffer->bytes = (uint64_t)count * stream->cycle.len[0];
	if (stream->method == CONSTANT || stream->method == PREFILLED)
		cast_constant(stream, mbufs, count);
	else if (stream->method == IN_RUNS)
		cast_in_runs(lane, mbufs, count);
	else
		buffer->bytes = cast_singly(lane, mbufs, count);
	if (unlikely(stream->offloads || stream->chains || stream->payload) &&
	    !finish_slow(lane, mbufs, count)) {
		rte_pktmbuf_free_bulk(mbufs, count);
		lane->flow = flow;
		lane->position = position;
		lane->stamp.sequence = sequence;
		return false;
	}
	lane->next += (uint64_t)count * lane->stride;
	lane->left -= count;
	buffer->first = 0;
	buffer->count = count;
	return true;
}
