/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's frames into the ring. Built once for each instruction set. */
#include "handle.h"
#include "vecring/core/writer.h"

static VECRING_INLINE bool
can_send(const struct vecring_ring *ring, size_t len)
{
	return len >= VECRING_MIN_FRAME && len <= ring->max_frame;
}

static VECRING_INLINE bool
is_short(size_t len)
{
	return len - VECRING_MIN_FRAME <= VECRING_LINE - VECRING_MIN_FRAME;
}

/* Fill a line with 1 to 64 bytes and zeros. Unlike an mbuf, the source may end with them. */
static VECRING_INLINE void
fill_line(uint8_t *line, const uint8_t *bytes, size_t len)
{
	const size_t half = VECRING_LINE / 2;

	if (vecring_likely(len >= half)) {
		memcpy(line, bytes, half);
		memset(line + half, 0, half);
		memcpy(line + len - half, bytes + len - half, half);
	} else {
		memset(line, 0, VECRING_LINE);
		memcpy(line, bytes, len);
	}
}

/* Non-temporal stores need whole lines, so for them the last one is put together aside. */
static VECRING_INLINE void
copy_exactly(uint8_t *lines, const uint8_t *frame, size_t len, bool stream)
{
	const size_t whole = len & ~(size_t)(VECRING_LINE - 1);
	uint8_t spare[VECRING_LINE];

	if (whole > 0)
		vecring_copy_in(lines, frame, whole, stream);
	if (whole < len)
		fill_line(stream ? spare : lines + whole, frame + whole, len - whole);
	if (whole < len && stream)
		vecring_copy_line(lines + whole, spare, true);
}

static VECRING_INLINE bool
send_short_group(struct vecring_writer *writer, const struct vecring_frame frames[VECRING_GROUP])
{
	alignas(VECRING_LINE) uint8_t spare[VECRING_GROUP * VECRING_LINE];
	uint32_t lens[VECRING_GROUP];
	uint8_t *lines;

#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++) {
		if (!is_short(frames[i].len))
			return false;
		lens[i] = frames[i].len;
	}
	lines = vecring_write_short_header(writer, lens);
	if (!lines)
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++)
		fill_line((writer->stream ? spare : lines) + i * VECRING_LINE, frames[i].data,
			  lens[i]);
	for (size_t i = 0; writer->stream && i < sizeof(spare); i += VECRING_LINE)
		vecring_copy_line(lines + i, spare + i, true);
	return true;
}

static VECRING_INLINE unsigned int
send_burst(struct vecring *link, struct vecring_ring *ring, const struct vecring_frame *frames,
	   unsigned int count, bool stream)
{
	struct vecring_writer writer;
	__m128i descs[VECRING_GROUP];
	unsigned int taken = 0;

	vecring_write_begin(&writer, ring, descs, stream);
	while (taken < count) {
		const size_t len = frames[taken].len;

		if (writer.used == 0 && count - taken >= VECRING_GROUP &&
		    send_short_group(&writer, frames + taken)) {
			taken += VECRING_GROUP;
			continue;
		}
		if (vecring_likely(can_send(ring, len))) {
			if (!vecring_write_fits(&writer, len))
				break;
			copy_exactly(
				vecring_write_frame(&writer, (struct vecring_desc){.len = len}),
				frames[taken].data, len, stream);
		}
		taken++;
	}
	vn_count(&link->tx.frames, writer.frames);
	vn_count(&link->tx.bad_lengths, taken - writer.frames);
	vecring_write_end(&writer);
	return taken;
}

static unsigned int
send_frames(struct vecring *link, const struct vecring_frame *frames, unsigned int count)
{
	struct vecring_ring *ring = vecring_queue_enter(&link->tx.queue);
	unsigned int taken = 0;

	if (ring) {
		uint32_t start = ring->own.lines;

		taken = link->tuner.stream ? send_burst(link, ring, frames, count, true)
					   : send_burst(link, ring, frames, count, false);
		vecring_tuner_add(&link->tuner, ring->own.lines - start, ring->lines);
	}
	vecring_queue_leave(&link->tx.queue);
	return taken;
}

/* This lays the frames out as a writer would, and writes nothing. */
static void
reserve(struct vecring *link, struct vecring_buffer *buffers, unsigned int count)
{
	struct vecring_ring *ring = link->reserved.ring;
	uint8_t *const base =
		vecring_builds_aside(link) ? link->aside : vecring_ring_position(ring);
	struct vecring_writer writer;
	unsigned int taken;

	vecring_write_begin(&writer, ring, NULL, false);
	for (taken = 0; taken < count; taken++) {
		const size_t len = buffers[taken].len;
		const size_t header = writer.frames % VECRING_GROUP ? 0 : VECRING_LINE;

		if (vecring_unlikely(!can_send(ring, len))) {
			buffers[taken].data = NULL;
			continue;
		}
		if (!vecring_write_has_room(&writer, header + vecring_padded(len)))
			break;
		buffers[taken].data =
			base + (vecring_write_lines(&writer, header + vecring_padded(len)) +
				header - writer.start);
		__builtin_prefetch(buffers[taken].data, 1);
		writer.frames++;
	}
	link->reserved = (struct vecring_reservation){ring, base,
						      base + (writer.next - writer.start), taken};
}

/* Buffers must come in their order and keep within their room, or one would overwrite another. */
static VECRING_INLINE bool
lies_between(const uint8_t *data, size_t len, const uint8_t *floor, const uint8_t *ceiling)
{
	return data >= floor && data < ceiling && len <= (size_t)(ceiling - data);
}

static VECRING_INLINE bool
commit_short_group(struct vecring_writer *writer,
		   const struct vecring_buffer buffers[VECRING_GROUP], const uint8_t *floor,
		   const uint8_t *ceiling)
{
	const uint8_t *frames[VECRING_GROUP];
	uint32_t lens[VECRING_GROUP];

#pragma GCC unroll 4
	for (size_t i = 0; i < VECRING_GROUP; i++) {
		frames[i] = buffers[i].data;
		if (!is_short(buffers[i].len) ||
		    !lies_between(frames[i], VECRING_LINE, floor, ceiling))
			return false;
		lens[i] = buffers[i].len;
		floor = frames[i] + VECRING_LINE;
	}
	return vecring_write_short_group(writer, frames, lens);
}

/* A frame in the ring stays there, unless one before it has lost a line and left a gap. */
static VECRING_INLINE void
place_frame(uint8_t *lines, const uint8_t *frame, size_t len, bool stream)
{
	const size_t last = (len - 1) & ~(size_t)(VECRING_LINE - 1);

	if (lines == frame)
		vecring_copy_last_line(lines + last, frame + last, len - last, false);
	else
		vecring_copy_in(lines, frame, len, stream);
}

static VECRING_INLINE unsigned int
commit_burst(struct vecring *link, const struct vecring_buffer *buffers, unsigned int count,
	     bool stream)
{
	const uint8_t *floor = link->reserved.start, *const end = link->reserved.end;
	struct vecring_writer writer;
	__m128i descs[VECRING_GROUP];

	vecring_write_begin(&writer, link->reserved.ring, descs, stream);
	for (unsigned int i = 0; i < count;) {
		if (writer.used == 0 && count - i >= VECRING_GROUP &&
		    commit_short_group(&writer, buffers + i, floor, end)) {
			i += VECRING_GROUP;
			floor = (const uint8_t *)buffers[i - 1].data + VECRING_LINE;
			continue;
		}

		const uint8_t *data = buffers[i].data;
		const size_t len = buffers[i++].len;
		const uint8_t *next = i < count ? buffers[i].data : NULL;

		if (vecring_unlikely(
			    !can_send(writer.ring, len) ||
			    !lies_between(data, len, floor, next && next < end ? next : end) ||
			    !vecring_write_fits(&writer, len))) {
			vn_count(&link->tx.bad_lengths, len > 0);
			continue;
		}
		place_frame(vecring_write_frame(&writer, (struct vecring_desc){.len = len}), data,
			    len, stream);
		floor = data + vecring_padded(len);
	}
	vn_count(&link->tx.frames, writer.frames);
	vecring_write_end(&writer);
	return writer.frames;
}

static unsigned int
commit(struct vecring *link, const struct vecring_buffer *buffers, unsigned int count)
{
	const struct vecring_ring *ring = link->reserved.ring;
	const uint32_t start = ring->own.lines;

	count = vecring_builds_aside(link) ? commit_burst(link, buffers, count, true)
					   : commit_burst(link, buffers, count, false);
	vecring_tuner_add(&link->tuner, ring->own.lines - start, ring->lines);
	return count;
}

const struct vecring_sender VECRING_ISA_NAME(vecring_sender) = {send_frames, reserve, commit};
