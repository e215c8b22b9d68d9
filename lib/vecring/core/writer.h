/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A producer's burst: vecring_write_begin(), then vecring_write_fits() and vecring_write_frame()
 * for each frame, then vecring_write_end(). The writer lives on the stack, so that the compiler
 * keeps it in registers.
 */
#ifndef VECRING_WRITER_H
#define VECRING_WRITER_H

#include <string.h>

#include "copy.h"
#include "ring.h"

/* How far ahead lines are claimed for short frames. For longer ones that only gets in the way. */
#define VECRING_WRITE_AHEAD (32 * VECRING_LINE)

struct vecring_writer {
	struct vecring_ring *ring;
	uint8_t *start, *next, *end;
	uint8_t *header;   /* the open group's line */
	unsigned int used; /* its descriptors; 0 when no group is open */
	uint32_t frames;
	bool stream;
	__m128i *descs;
};

static VECRING_INLINE uint8_t *
vecring_write_limit(const struct vecring_writer *writer)
{
	const struct vecring_ring *ring = writer->ring;
	size_t free_lines = ring->lines - (ring->own.lines - ring->peer.lines);

	return writer->start + free_lines * VECRING_LINE;
}

/* "descs" is scratch space for one header line, which is stored whole when its group closes. */
static VECRING_INLINE void
vecring_write_begin(struct vecring_writer *writer, struct vecring_ring *ring,
		    __m128i descs[VECRING_GROUP], bool stream)
{
	uint8_t *start = vecring_ring_position(ring);

	*writer = (struct vecring_writer){
		.ring = ring, .start = start, .next = start, .stream = stream, .descs = descs};
	writer->end = vecring_write_limit(writer);
}

/* The consumer's cursor is a cache miss, so it is read only when the old one leaves no room. */
static VECRING_INLINE bool
vecring_write_has_room(struct vecring_writer *writer, size_t bytes)
{
	struct vecring_ring *ring = writer->ring;

	if (vecring_likely(writer->end - writer->next >= (ptrdiff_t)bytes))
		return true;

	struct vecring_cursor tail = vecring_cursor_load(ring->peer_signals);

	if (vecring_unlikely(!vecring_cursors_valid(ring, ring->own, tail))) {
		vecring_ring_break(ring);
		return false;
	}
	ring->peer = tail;
	writer->end = vecring_write_limit(writer);
	return writer->end - writer->next >= (ptrdiff_t)bytes;
}

static VECRING_INLINE bool
vecring_write_fits(struct vecring_writer *writer, size_t len)
{
	return vecring_write_has_room(writer,
				      vecring_padded(len) + (writer->used ? 0 : VECRING_LINE));
}

static VECRING_INLINE uint8_t *
vecring_write_lines(struct vecring_writer *writer, size_t bytes)
{
	writer->next += bytes;
	return writer->next - bytes;
}

static VECRING_INLINE void
vecring_write_desc(uint8_t *header, unsigned int index, __m128i desc, bool stream)
{
	if (stream)
		_mm_stream_si128((__m128i *)header + index, desc);
	else
		_mm_store_si128((__m128i *)header + index, desc);
}

static VECRING_INLINE void
vecring_write_close_group(struct vecring_writer *writer)
{
	for (unsigned int i = 0; i < VECRING_GROUP; i++)
		vecring_write_desc(writer->header, i,
				   i < writer->used ? writer->descs[i] : _mm_setzero_si128(),
				   writer->stream);
	writer->used = 0;
}

/* Add a frame that fits. The caller fills the returned lines, with zeros after the frame's end. */
static VECRING_INLINE uint8_t *
vecring_write_frame(struct vecring_writer *writer, struct vecring_desc desc)
{
	uint64_t halves[2];

	if (writer->used == 0)
		writer->header = vecring_write_lines(writer, VECRING_LINE);
	memcpy(halves, &desc, sizeof(halves));
	writer->descs[writer->used++] = _mm_set_epi64x((int64_t)halves[1], (int64_t)halves[0]);
	if (writer->used == VECRING_GROUP)
		vecring_write_close_group(writer);
	writer->frames++;

	/* Two lines, and a share of a header line. A short frame in a tunnel is that long. */
	if (!writer->stream && desc.len <= 2 * VECRING_LINE &&
	    writer->end - writer->next >= 2 * VECRING_WRITE_AHEAD)
#pragma GCC unroll 3
		for (size_t i = 0; i < 3; i++)
			__builtin_prefetch(writer->next + VECRING_WRITE_AHEAD + i * VECRING_LINE,
					   1);
	return vecring_write_lines(writer, vecring_padded(desc.len));
}

/*
 * Add a whole group of plain frames of one line each, if no group is open and there is room.
 * vecring_write_frame() would lay them out alike, but this has no branch for each frame. Returns
 * the four lines for the caller to fill, or NULL.
 */
static VECRING_INLINE uint8_t *
vecring_write_short_header(struct vecring_writer *writer, const uint32_t lens[VECRING_GROUP])
{
	if (writer->used != 0 || !vecring_write_has_room(writer, VECRING_SHORT_GROUP))
		return NULL;

	uint8_t *header = vecring_write_lines(writer, VECRING_SHORT_GROUP);

	if (!writer->stream && writer->end - writer->next >= VECRING_WRITE_AHEAD)
#pragma GCC unroll 5
		for (size_t i = 0; i < VECRING_SHORT_GROUP; i += VECRING_LINE)
			__builtin_prefetch(header + VECRING_WRITE_AHEAD + i, 1);
	for (unsigned int i = 0; i < VECRING_GROUP; i++)
		vecring_write_desc(header, i, _mm_cvtsi32_si128((int)lens[i]), writer->stream);
	writer->frames += VECRING_GROUP;
	return header + VECRING_LINE;
}

/* The same with the copying. A whole line must be readable at each frame. */
static VECRING_INLINE bool
vecring_write_short_group(struct vecring_writer *writer, const uint8_t *const frames[VECRING_GROUP],
			  const uint32_t lens[VECRING_GROUP])
{
	uint8_t *lines = vecring_write_short_header(writer, lens);

	if (!lines)
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++)
		vecring_copy_last_line(lines + i * VECRING_LINE, frames[i], lens[i],
				       writer->stream);
	return true;
}

/* Publish the burst. */
static VECRING_INLINE void
vecring_write_end(struct vecring_writer *writer)
{
	struct vecring_ring *ring = writer->ring;

	if (writer->frames == 0)
		return;
	if (writer->used != 0)
		vecring_write_close_group(writer);
	/* A release store does not order the non-temporal ones before it. */
	if (writer->stream)
		_mm_sfence();
	ring->own.lines += (size_t)(writer->next - writer->start) / VECRING_LINE;
	ring->own.frames += writer->frames;
	vecring_ring_publish(ring);
	if (ring->peer_sleeps)
		vecring_ring_wake_peer(ring);
}

#endif
