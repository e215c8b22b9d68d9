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

#include "copy.h"
#include "ring.h"

/* How far ahead of its loads the consumer fetches lines. */
#define VECRING_READ_AHEAD (32 * VECRING_LINE)

typedef uint32_t __attribute__((may_alias)) vecring_word;

struct vecring_reader {
	struct vecring_ring *ring;
	const uint8_t *start, *next, *end;
	const struct vecring_desc *desc; /* the next frame's, while "left" is not 0 */
	unsigned int left;
	uint32_t frames;
};

/* How many frames wait, up to "wanted". The producer's cursor is read only if that could help. */
static VECRING_INLINE uint32_t
vecring_read_ready(struct vecring_ring *ring, uint32_t wanted)
{
	uint32_t ready = ring->peer.frames - ring->own.frames;

	if (ready < wanted) {
		struct vecring_cursor head = vecring_cursor_load(ring->peer_signals);

		if (vecring_unlikely(!vecring_cursors_valid(ring, head, ring->own))) {
			vecring_ring_break(ring);
			return 0;
		}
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
		.desc = ring->held + VECRING_GROUP - ring->held_count,
		.left = ring->held_count,
	};
}

static VECRING_INLINE uint32_t
vecring_desc_len(const struct vecring_desc *desc)
{
	return *(const volatile uint16_t *)&desc->len;
}

/* Pass some lines. Prefetching stops at the cursor: later lines are still the producer's. */
static VECRING_INLINE void
vecring_read_lines(struct vecring_reader *reader, size_t bytes)
{
	const uint8_t *lines = reader->next;

	reader->next += bytes;
	if (reader->end - reader->next >= VECRING_READ_AHEAD)
		for (size_t i = 0; i < bytes; i += VECRING_LINE)
			__builtin_prefetch(lines + VECRING_READ_AHEAD + i);
}

/* The length of the next frame, which lies at reader->next. 0 means that the peer is broken. */
static VECRING_INLINE uint32_t
vecring_read_peek(struct vecring_reader *reader)
{
	uint32_t len = reader->left ? vecring_desc_len(reader->desc) : 0;

	if (len == 0 && vecring_likely(reader->next < reader->end)) {
		reader->desc = (const struct vecring_desc *)reader->next;
		reader->left = VECRING_GROUP;
		vecring_read_lines(reader, VECRING_LINE);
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
		      (features & VECRING_FEATURE_TSO ? VECRING_DESC_TSO : 0);
	return desc;
}

static VECRING_INLINE void
vecring_read_advance(struct vecring_reader *reader, uint32_t len)
{
	vecring_read_lines(reader, vecring_padded(len));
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
	const ptrdiff_t bytes = (1 + VECRING_GROUP) * VECRING_LINE;
	const uint8_t *header = reader->next;

	if (reader->left != 0 || reader->end - header < bytes)
		return NULL;
#pragma GCC unroll 4
	for (unsigned int i = 0; i < VECRING_GROUP; i++) {
		/* Read with its flags, a length is out of range unless the frame is plain. */
		lens[i] = *(const volatile vecring_word *)((const struct vecring_desc *)header + i);
		if (lens[i] - min_len > VECRING_LINE - min_len)
			return NULL;
	}
	vecring_read_lines(reader, bytes);
	reader->frames += VECRING_GROUP;
	return header + VECRING_LINE;
}

/* Give the lines back. */
static VECRING_INLINE void
vecring_read_end(struct vecring_reader *reader)
{
	struct vecring_ring *ring = reader->ring;

	if (reader->next == reader->start)
		return;
	ring->held_count = reader->left;
	if (reader->left != 0)
		memmove(ring->held, reader->desc + reader->left - VECRING_GROUP,
			sizeof(ring->held));
	ring->own.lines += (size_t)(reader->next - reader->start) / VECRING_LINE;
	ring->own.frames += reader->frames;
	vecring_ring_publish(ring);
	/* A producer woken for each burst of space would spend its time going back to sleep. */
	if (ring->peer_sleeps && ring->peer.lines - ring->own.lines <= ring->lines / 2)
		vecring_ring_wake_peer(ring);
}

#endif
