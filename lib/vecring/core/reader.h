/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A consumer's burst: vecring_read_begin(), then vecring_read_peek() and vecring_read_advance()
 * for each frame, then vecring_read_end().
 *
 * The peer can change its ring at any moment. A length is therefore loaded once into a local,
 * checked against the published lines, and used only from there.
 */
#ifndef VECRING_READER_H
#define VECRING_READER_H

#include <string.h>
#include <x86intrin.h>

#include "copy.h"
#include "queue.h"

/* How far ahead short frames are fetched. For longer ones the CPU's own prefetching does better. */
#define VECRING_READ_AHEAD (32 * VECRING_LINE)

typedef uint32_t __attribute__((may_alias)) vecring_word;

struct vecring_reader {
	struct vecring_ring *ring;
	const uint8_t *start, *next, *end;
	const struct vecring_desc *desc; /* the next frame's, while "left" is not 0 */
	unsigned int left;
	uint32_t frames;
};

/*
 * Each look at the producer's cursor takes that line away from it, and its next burst stalls to get
 * it back. So under a flood the consumer looks only every few microseconds, as a NIC moderates its
 * write-backs. It tries that now and then in full bursts, and keeps it up while it gathers enough.
 */
#define VECRING_HOLD_CYCLES 8192
#define VECRING_HOLD_YIELD 96 /* frames in one hold: about 30 Mpps */

static VECRING_INLINE bool
vecring_read_should_hold(uint32_t old_frames, uint32_t new_frames)
{
	uint32_t found = new_frames - old_frames;

	return found >= VECRING_HOLD_YIELD || (found >= 16 && (old_frames ^ new_frames) >= 2048);
}

/* How many frames can be read, up to "wanted". During a hold, more may be waiting. */
static VECRING_INLINE uint32_t
vecring_read_ready(struct vecring_ring *ring, uint32_t wanted)
{
	uint32_t ready = ring->peer.frames - ring->own.frames;

	if (ready < wanted &&
	    (ring->held_since == 0 || __rdtsc() - ring->held_since >= VECRING_HOLD_CYCLES)) {
		struct vecring_cursor head = vecring_cursor_load(ring->peer_signals);

		if (vecring_unlikely(!vecring_cursors_valid(ring, head, ring->own))) {
			vecring_ring_break(ring);
			return 0;
		}
		ring->held_since =
			vecring_read_should_hold(ring->peer.frames, head.frames) ? __rdtsc() : 0;
		ring->peer = head;
		ready = head.frames - ring->own.frames;
	}
	if (vecring_unlikely(vecring_ring_is_broken(ring)))
		return 0;
	return ready < wanted ? ready : wanted;
}

/* Start on the frames that vecring_read_ready() promised, and take no more than those. */
static VECRING_INLINE void
vecring_read_begin(struct vecring_reader *reader, struct vecring_ring *ring)
{
	const uint8_t *start = vecring_ring_position(ring);

	*reader = (struct vecring_reader){
		.ring = ring,
		.start = start,
		.next = start,
		.end = start + (size_t)(ring->peer.lines - ring->own.lines) * VECRING_LINE,
		.desc = ring->kept + VECRING_GROUP - ring->kept_count,
		.left = ring->kept_count,
	};
}

/*
 * Enter a queue and start on the next of its rings that has frames. Returns how many, up to
 * "wanted". Unless that is 0, the queue stays entered, which keeps their memory mapped.
 */
static VECRING_INLINE uint32_t
vecring_queue_read_begin(struct vecring_queue *queue, struct vecring_reader *reader,
			 uint32_t wanted)
{
	struct vecring_ring *first = vecring_queue_enter(queue);

	for (struct vecring_ring *ring = first ? first->turn : NULL; ring;) {
		const uint32_t ready = vecring_read_ready(ring, wanted);

		if (ready > 0) {
			first->turn = ring->sibling;
			vecring_read_begin(reader, ring);
			return ready;
		}
		ring = ring->sibling == first->turn ? NULL : ring->sibling;
	}
	vecring_queue_leave(queue);
	return 0;
}

static VECRING_INLINE uint32_t
vecring_desc_len(const struct vecring_desc *desc)
{
	return *(const volatile uint16_t *)&desc->len;
}

/* The length of the next frame, which lies at reader->next. 0 means that the peer is broken. */
static VECRING_INLINE uint32_t
vecring_read_peek(struct vecring_reader *reader)
{
	uint32_t len = reader->left ? vecring_desc_len(reader->desc) : 0;

	if (len == 0 && vecring_likely(reader->next < reader->end)) {
		reader->desc = (const struct vecring_desc *)reader->next;
		reader->left = VECRING_GROUP;
		reader->next += VECRING_LINE;
		len = vecring_desc_len(reader->desc);
	}
	if (vecring_unlikely(len == 0 || (ptrdiff_t)len > reader->end - reader->next)) {
		vecring_ring_break(reader->ring);
		return 0;
	}
	return len;
}

/* The peeked frame's descriptor, less its length and any flags that this side has not agreed to. */
static VECRING_INLINE struct vecring_desc
vecring_read_details(const struct vecring_reader *reader)
{
	const uint64_t features = reader->ring->features;
	struct vecring_desc desc = {0};

	if (vecring_likely(features == 0))
		return desc;
	desc = *(const volatile struct vecring_desc *)reader->desc;
	desc.len = 0;
	desc.flags &= (features & VECRING_FEATURE_CSUM ? VECRING_DESC_CSUM : 0) |
		      (features & VECRING_FEATURE_TSO ? VECRING_DESC_TSO : 0) |
		      (features & VECRING_FEATURE_ORIGIN ? VECRING_DESC_ORIGIN : 0);
	return desc;
}

static VECRING_INLINE void
vecring_read_advance(struct vecring_reader *reader, uint32_t len)
{
	reader->next += vecring_padded(len);
	reader->desc++;
	reader->left--;
	reader->frames++;
}

/*
 * Take a whole group at once if it is next and its frames are plain, with from min_len to 64 bytes.
 * Returns the first frame's line, which the others follow, or NULL.
 */
static VECRING_INLINE const uint8_t *
vecring_read_short_group(struct vecring_reader *reader, uint32_t lens[VECRING_GROUP],
			 uint32_t min_len)
{
	const uint8_t *header = reader->next;

	if (reader->left != 0 || reader->end - header < VECRING_SHORT_GROUP)
		return NULL;
#pragma GCC unroll 4
	for (unsigned int i = 0; i < VECRING_GROUP; i++) {
		/* Read with its flags, a length is out of range unless the frame is plain. */
		lens[i] = *(const volatile vecring_word *)((const struct vecring_desc *)header + i);
		if (lens[i] - min_len > VECRING_LINE - min_len)
			return NULL;
	}
	reader->next += VECRING_SHORT_GROUP;
	/* Prefetching stops at the cursor: later lines are still the producer's. */
	if (reader->end - reader->next >= VECRING_READ_AHEAD)
#pragma GCC unroll 5
		for (size_t i = 0; i < VECRING_SHORT_GROUP; i += VECRING_LINE)
			__builtin_prefetch(header + VECRING_READ_AHEAD + i);
	reader->frames += VECRING_GROUP;
	return header + VECRING_LINE;
}

static VECRING_INLINE void
vecring_read_publish(struct vecring_ring *ring)
{
	vecring_ring_publish(ring);
	/* A producer woken for each burst of space would spend its time going back to sleep. */
	if (ring->peer_sleeps && ring->peer.lines - ring->own.lines <= ring->lines / 2)
		vecring_ring_wake_peer(ring);
}

static VECRING_INLINE void
vecring_read_finish(const struct vecring_reader *reader)
{
	struct vecring_ring *ring = reader->ring;

	ring->kept_count = reader->left;
	if (reader->left != 0)
		memmove(ring->kept, reader->desc + reader->left - VECRING_GROUP,
			sizeof(ring->kept));
	ring->own.lines += (size_t)(reader->next - reader->start) / VECRING_LINE;
	ring->own.frames += reader->frames;
}

/* Give the lines back. */
static VECRING_INLINE void
vecring_read_end(const struct vecring_reader *reader)
{
	if (reader->next == reader->start)
		return;
	vecring_read_finish(reader);
	vecring_read_publish(reader->ring);
}

/*
 * In place of that, for frames that are passed on from the ring. They are claimed first, since the
 * producer would count them as lost if this side were killed after passing them on.
 */
static VECRING_INLINE void
vecring_read_claim(struct vecring_reader *reader)
{
	reader->ring->own.frames += reader->frames;
	reader->frames = 0;
	vecring_read_publish(reader->ring);
}

/* While more frames wait, the next claim gives the lines back, so a burst still costs one store. */
static VECRING_INLINE void
vecring_read_end_claim(const struct vecring_reader *reader)
{
	vecring_read_finish(reader);
	if (reader->ring->own.frames == reader->ring->peer.frames)
		vecring_read_publish(reader->ring);
}

#define VECRING_FETCH_AHEAD 4096

/* Fetch as many bytes as the next frame has, from well past it. */
static VECRING_INLINE void
vecring_read_prefetch_past(const struct vecring_reader *reader, uint32_t len)
{
	if (reader->end - reader->next >= VECRING_FETCH_AHEAD + (ptrdiff_t)len)
		for (size_t i = 0; i < len; i += VECRING_LINE)
			__builtin_prefetch(reader->next + VECRING_FETCH_AHEAD + i, 0, 2);
}

#endif
