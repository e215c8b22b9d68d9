/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's buffers into the ring. Built once for each instruction set. */
#include "handle.h"
#include "vecring/core/writer.h"

/* Unlike an mbuf, such a buffer may end with its frame, so the last line is put together aside. */
static VECRING_INLINE void
copy_exactly(uint8_t *lines, const uint8_t *frame, size_t len, bool stream)
{
	size_t whole = len & ~(size_t)(VECRING_LINE - 1);

	if (whole > 0)
		vecring_copy_in(lines, frame, whole, stream);
	if (whole < len) {
		uint8_t spare[VECRING_LINE], *last = stream ? spare : lines + whole;

		memset(last, 0, VECRING_LINE);
		memcpy(last, frame + whole, len - whole);
		if (stream)
			vecring_copy_line(lines + whole, spare, true);
	}
}

static VECRING_INLINE unsigned int
send_burst(struct vecring *link, struct vecring_ring *ring, const struct vecring_frame *frames,
	   unsigned int count, bool stream)
{
	struct vecring_writer writer;
	__m128i descs[VECRING_GROUP];
	unsigned int taken;

	vecring_write_begin(&writer, ring, descs, stream);
	for (taken = 0; taken < count; taken++) {
		size_t len = frames[taken].len;

		if (vecring_unlikely(len < VECRING_MIN_FRAME || len > ring->max_frame))
			continue;
		if (!vecring_write_fits(&writer, len))
			break;
		copy_exactly(vecring_write_frame(&writer, (struct vecring_desc){.len = len}),
			     frames[taken].data, len, stream);
	}
	vn_count(&link->tx.frames, writer.frames);
	vn_count(&link->tx.bad_lengths, taken - writer.frames);
	vecring_write_end(&writer);
	return taken;
}

unsigned int
VECRING_ISA_NAME(vecring_send)(struct vecring *link, const struct vecring_frame *frames,
			       unsigned int count)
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
