/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One end of one ring: its cursors and its wake-ups. writer.h and reader.h move the frames.
 *
 * The lines are mapped twice, back to back, so a burst is contiguous wherever it starts and no
 * copy has to care about the wrap. Cursors run freely and are masked on use.
 */
#ifndef VECRING_RING_H
#define VECRING_RING_H

#include <stdbool.h>

#include "wire.h"

#define vecring_likely(condition) __builtin_expect(!!(condition), 1)
#define vecring_unlikely(condition) __builtin_expect(!!(condition), 0)

/* A header line and four frames of one line each. */
#define VECRING_SHORT_GROUP ((1 + VECRING_GROUP) * VECRING_LINE)

struct vecring_cursor {
	uint32_t lines;
	uint32_t frames;
};

struct vecring_ring {
	alignas(128) uint8_t *base;
	uint32_t lines;
	uint32_t max_frame;
	uint64_t features; /* that the consumer accepts */
	struct vecring_cursor own;
	struct vecring_cursor peer; /* as last read */
	struct vecring_signals *own_signals;
	const struct vecring_signals *peer_signals;

	bool peer_sleeps;
	_Atomic bool broken;
	uint32_t wake_asked;
	uint32_t wake_answered;
	int bell;
	int socket;    /* the connection's, to hang up on a broken peer */
	int link_wake; /* an eventfd, to have the link's thread empty the bell */

	/* The rings of one receive queue form a circle, and its first knows whose turn it is. */
	struct vecring_ring *sibling;
	struct vecring_ring *turn;

	/* Consumer: the rest of a group whose header line has been given back already. */
	uint32_t kept_count;
	struct vecring_desc kept[VECRING_GROUP];
	uint64_t held_since; /* consumer: the TSC at the start of a hold, or 0 */
};

/* The peer broke the protocol: stop using the ring and end the connection. */
__attribute__((cold)) void vecring_ring_break(struct vecring_ring *ring);

/* Ring the bell if the peer has asked for it since last time. Call after publishing. */
void vecring_ring_wake_peer(struct vecring_ring *ring);

/* Ask for the bell at the peer's next step. Look at the ring once more before sleeping. */
void vecring_ring_ask_wake(struct vecring_ring *ring);

static inline bool
vecring_ring_is_broken(const struct vecring_ring *ring)
{
	return atomic_load_explicit(&ring->broken, memory_order_relaxed);
}

static inline uint8_t *
vecring_ring_position(const struct vecring_ring *ring)
{
	return ring->base + (size_t)(ring->own.lines & (ring->lines - 1)) * VECRING_LINE;
}

/* The acquire pairs with the release in vecring_ring_publish(). The result is unchecked. */
static inline struct vecring_cursor
vecring_cursor_load(const struct vecring_signals *signals)
{
	uint64_t word = atomic_load_explicit(&signals->cursor, memory_order_acquire);

	return (struct vecring_cursor){.lines = (uint32_t)word, .frames = word >> 32};
}

/* The release pairs with the peer's acquire in vecring_cursor_load(). */
static inline void
vecring_ring_publish(struct vecring_ring *ring)
{
	atomic_store_explicit(&ring->own_signals->cursor,
			      (uint64_t)ring->own.frames << 32 | ring->own.lines,
			      memory_order_release);
}

/* Whether a producer can be at "head" while its consumer is at "tail". A frame takes a line. */
static inline bool
vecring_cursors_valid(const struct vecring_ring *ring, struct vecring_cursor head,
		      struct vecring_cursor tail)
{
	uint32_t lines = head.lines - tail.lines;

	return lines <= ring->lines && head.frames - tail.frames <= lines;
}

/* Frames in flight between two cursors, or 0 if they make no sense. */
static inline uint32_t
vecring_cursors_backlog(const struct vecring_ring *ring, struct vecring_cursor head,
			struct vecring_cursor tail)
{
	return vecring_cursors_valid(ring, head, tail) ? head.frames - tail.frames : 0;
}

#endif
