/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending and receiving, and keeping the descriptors true to what vecring_fd() promises. */
#include <stdlib.h>

#include "handle.h"

static bool
sleeps(const struct vecring_way *way)
{
	return atomic_load_explicit(&way->sleeps, memory_order_relaxed);
}

unsigned int
vecring_send(struct vecring *link, const struct vecring_frame *frames, unsigned int count)
{
	unsigned int taken = link->sender->send(link, frames, count);

	link->reserved.ring = NULL;
	if (vecring_likely(taken == count) || !sleeps(&link->tx))
		return taken;
	vecring_queue_arm(&link->tx.queue);
	taken += link->sender->send(link, frames + taken, count - taken);
	if (taken == count)
		vecring_queue_kick(&link->tx.queue);
	return taken;
}

/* The queue stays entered while the application holds buffers, which keeps their memory mapped. */
static unsigned int
reserve(struct vecring *link, struct vecring_buffer *buffers, unsigned int count)
{
	struct vecring_reservation *reserved = &link->reserved;

	*reserved = (struct vecring_reservation){.ring = vecring_queue_enter(&link->tx.queue)};
	if (reserved->ring && link->tuner.stream && !link->aside)
		link->aside =
			aligned_alloc(VECRING_LINE, (size_t)reserved->ring->lines * VECRING_LINE);
	if (reserved->ring)
		link->sender->reserve(link, buffers, count);
	if (reserved->count == 0) {
		reserved->ring = NULL;
		vecring_queue_leave(&link->tx.queue);
	}
	return reserved->count;
}

unsigned int
vecring_reserve(struct vecring *link, struct vecring_buffer *buffers, unsigned int count)
{
	unsigned int taken = reserve(link, buffers, count);

	if (vecring_likely(taken == count) || !sleeps(&link->tx))
		return taken;
	vecring_queue_arm(&link->tx.queue);
	taken = reserve(link, buffers, count);
	if (taken == count)
		vecring_queue_kick(&link->tx.queue);
	return taken;
}

unsigned int
vecring_commit(struct vecring *link, const struct vecring_buffer *buffers, unsigned int count)
{
	if (!link->reserved.ring)
		return 0;
	count = link->sender->commit(link, buffers,
				     count < link->reserved.count ? count : link->reserved.count);
	link->reserved.ring = NULL;
	vecring_queue_leave(&link->tx.queue);
	return count;
}

void
vecring_release(struct vecring *link)
{
	if (!link->reader.ring)
		return;
	vecring_read_end(&link->reader);
	link->reader.ring = NULL;
	vecring_queue_leave(&link->rx.queue);
}

static unsigned int
receive(struct vecring *link, struct vecring_frame *frames, unsigned int max)
{
	struct vecring_reader reader;
	const uint32_t ready = vecring_queue_read_begin(&link->rx.queue, &reader, max);
	unsigned int count = 0;

	if (ready == 0)
		return 0;
	while (reader.frames < ready) {
		uint32_t lens[VECRING_GROUP];
		const uint8_t *lines = NULL;

		if (ready - reader.frames >= VECRING_GROUP)
			lines = vecring_read_short_group(&reader, lens, VECRING_MIN_FRAME);
		if (lines) {
#pragma GCC unroll 4
			for (size_t i = 0; i < VECRING_GROUP; i++)
				frames[count++] =
					(struct vecring_frame){lines + i * VECRING_LINE, lens[i]};
			continue;
		}

		const uint32_t len = vecring_read_peek(&reader);

		if (vecring_unlikely(len == 0))
			break;
		if (vecring_likely(len >= VECRING_MIN_FRAME))
			frames[count++] = (struct vecring_frame){reader.next, len};
		vecring_read_advance(&reader, len);
	}
	vn_count(&link->rx.frames, count);
	vn_count(&link->rx.bad_lengths, reader.frames - count);
	link->reader = reader;
	if (count == 0)
		vecring_release(link);
	return count;
}

unsigned int
vecring_receive(struct vecring *link, struct vecring_frame *frames, unsigned int max)
{
	unsigned int count;

	vecring_release(link);
	count = receive(link, frames, max);
	if (count == 0 && sleeps(&link->rx))
		vecring_queue_arm_rx(&link->rx.queue);
	return count;
}

int
vecring_fd(struct vecring *link, enum vecring_direction direction)
{
	struct vecring_way *way = direction == VECRING_SEND ? &link->tx : &link->rx;

	if (!atomic_exchange(&way->sleeps, true))
		vecring_queue_kick(&way->queue);
	return way->queue.poll_fd;
}

uint64_t
vecring_counter(const struct vecring *link, enum vecring_counter counter)
{
	switch (counter) {
	case VECRING_RECEIVED:
		return link->rx.frames;
	case VECRING_RECEIVE_BAD_LENGTH:
		return link->rx.bad_lengths;
	case VECRING_RECEIVE_ABANDONED:
		return link->owner.counters[VECRING_RX_ABANDONED];
	case VECRING_SENT:
		return link->tx.frames;
	case VECRING_SEND_BAD_LENGTH:
		return link->tx.bad_lengths;
	case VECRING_SEND_UNREAD:
		return link->owner.counters[VECRING_TX_UNREAD];
	}
	return 0;
}
