/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames into mbufs. Each gets a fresh mbuf with its whole head rewritten, since a NIC may hold a
 * sent one for any length of time. Its payload is the zeros that the pool began with.
 */
#include <rte_ip.h>
#include <rte_udp.h>

#include "common/mbuf.h"
#include "random.h"
#include "stream.h"

#define ICMP_CHECKSUM_OFFSET 2

static inline void
put16(uint8_t *at, uint16_t value)
{
	memcpy(at, &(rte_be16_t){rte_cpu_to_be_16(value)}, sizeof(value));
}

static inline uint16_t
complement(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

static __rte_always_inline void
seal(const struct stream *stream, uint8_t *frame, uint32_t len, struct sums sums)
{
	const struct vn_headers headers = stream->headers;
	const uint32_t ip_len = len - headers.l2_len, l4_len = ip_len - headers.l3_len;
	const uint16_t l4_checksum =
		complement(stream->l4_sum + sums.l4 + stream->length_in_l4_sum * l4_len);
	const uint16_t ip_checksum = complement(stream->ip_sum + sums.ip + ip_len);
	const uint64_t offloads = stream->offloads;
	uint8_t *ip = frame + headers.l2_len, *l4 = ip + headers.l3_len;

	if (headers.ipv6) {
		put16(ip + offsetof(struct rte_ipv6_hdr, payload_len), l4_len);
	} else {
		put16(ip + offsetof(struct rte_ipv4_hdr, total_length), ip_len);
		if (!(offloads & RTE_MBUF_F_TX_IP_CKSUM))
			put16(ip + offsetof(struct rte_ipv4_hdr, hdr_checksum), ip_checksum);
	}
	if (headers.protocol == IPPROTO_UDP)
		put16(l4 + offsetof(struct rte_udp_hdr, dgram_len), l4_len);
	if (offloads & RTE_MBUF_F_TX_L4_MASK)
		return;
	if (headers.protocol == IPPROTO_UDP) /* where 0 would mean that there is none */
		put16(l4 + VN_UDP_CHECKSUM_OFFSET, l4_checksum ? l4_checksum : 0xffff);
	else
		put16(l4 + (headers.protocol == IPPROTO_TCP ? VN_TCP_CHECKSUM_OFFSET
							    : ICMP_CHECKSUM_OFFSET),
		      l4_checksum);
}

void
stream_seal(const struct stream *stream, uint8_t *frame, uint32_t len, struct sums sums)
{
	seal(stream, frame, len, sums);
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
			memcpy(frame + variable->offset, &(rte_be32_t){rte_cpu_to_be_32(value)},
			       sizeof(value));
		else
			put16(frame + variable->offset, value);
		sums.ip += variable->in_ip_sum ? value : 0;
		sums.l4 += variable->in_l4_sum ? value : 0;
	}
	return sums;
}

/* What stays in registers through a burst. */
struct mould {
	__m128i head[4], rearm;
	const uint8_t *rest; /* of the head, or NULL if no frame of the pool has more */
};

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

static __rte_always_inline uint64_t
cast_varied(const struct mould *mould, struct lane *shared, struct rte_mbuf **mbufs,
	    unsigned int count)
{
	struct lane lane = *shared;
	const struct stream *stream = lane.stream;
	const uint32_t cycle = stream->cycle.count;
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++) {
		const uint32_t len = stream->cycle.len[lane.position];
		uint8_t *frame = cast(mould, mbufs[i], len);
		struct sums sums =
			put_variables(stream, frame, lane.next + i * lane.stride, lane.flow);

		if (stream->stamped)
			sums.l4 +=
				stamp_write(frame + vn_headers_len(&stream->headers), lane.stamp);
		seal(stream, frame, len, sums);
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

static __rte_noinline bool
finish_with_care(const struct stream *stream, struct rte_mbuf **mbufs, unsigned int count)
{
	const uint32_t room = rte_pktmbuf_data_room_size(stream->pool) - RTE_PKTMBUF_HEADROOM;
	const struct vn_headers *headers = &stream->headers;

	for (unsigned int i = 0; i < count; i++) {
		mbufs[i]->tx_offload = rte_mbuf_tx_offload(headers->l2_len, headers->l3_len,
							   headers->l4_len, 0, 0, 0, 0);
		if (!extend(mbufs[i], room))
			return false;
	}
	return true;
}

bool
lane_build(struct lane *lane, struct vn_outbox *outbox, unsigned int count, uint64_t now)
{
	const struct stream *stream = lane->stream;
	struct mould mould = {
		.rearm = _mm_set_epi64x((int64_t)stream->offloads,
					(int64_t)vn_mbuf_rearm(RTE_MBUF_PORT_INVALID)),
		.rest = stream->long_heads ? stream->head + sizeof(mould.head) : NULL};
	struct rte_mbuf **mbufs = outbox->mbufs;
	const struct lane before = *lane;

	if (unlikely(rte_mempool_get_bulk(stream->pool, (void **)mbufs, count) < 0))
		return false;
	memcpy(mould.head, stream->head, sizeof(mould.head));
	if (stream->constant) {
		const uint32_t len = stream->cycle.len[0];

		for (unsigned int i = 0; i < count; i++)
			cast(&mould, mbufs[i], len);
		outbox->bytes = (uint64_t)count * len;
	} else {
		lane->stamp.time = now;
		outbox->bytes = cast_varied(&mould, lane, mbufs, count);
	}
	if (unlikely(stream->offloads || stream->chains) &&
	    !finish_with_care(stream, mbufs, count)) {
		rte_pktmbuf_free_bulk(mbufs, count);
		*lane = before;
		return false;
	}
	lane->next += (uint64_t)count * lane->stride;
	lane->left -= count;
	outbox->first = 0;
	outbox->count = count;
	return true;
}
