/* SPDX-License-Identifier: BSD-3-Clause */

/* What a struct vecring is. */
#ifndef VECRING_HANDLE_H
#define VECRING_HANDLE_H

#include <pthread.h>
#include <sys/queue.h>

#include "vecring.h"
#include "vecring/core/link.h"
#include "vecring/core/reader.h"
#include "vecring/core/tuner.h"

#define VECRING_MIN_FRAME 14

/* One direction, which one thread uses. */
struct vecring_way {
	alignas(128) struct vecring_queue queue;
	_Atomic bool sleeps; /* the application has asked for the descriptor */
	_Atomic uint64_t frames, bad_lengths;
};

struct vecring {
	struct vecring_way rx;
	struct vecring_reader reader; /* its ring is set while the application holds frames */

	struct vecring_way tx;
	struct vecring_tuner tuner;
	const struct vecring_sender *sender;
	struct vecring_reservation {
		struct vecring_ring *ring; /* set while the application builds frames for it */
		const uint8_t *start, *end;
		unsigned int count;
	} reserved;
	uint8_t *aside; /* as large as the ring; NULL until it is needed */

	alignas(128) struct vecring_config config;
	struct vecring_link_owner owner;
	struct vecring_link *control;
	LIST_ENTRY(vecring) entry;
	_Atomic bool up;
	pthread_mutex_t status_lock;
	struct vecring_error status;
};

/* An application writes with cached stores. Where those are slower, its frames are streamed in. */
static inline bool
vecring_builds_aside(const struct vecring *link)
{
	return link->tuner.stream && link->aside;
}

/* fork.c: from the first call to the second, a forked child finds the link down for good. */
void vecring_follow_forks(struct vecring *link);
void vecring_ignore_forks(struct vecring *link);

/* send.c, once for each instruction set. */
extern const struct vecring_sender {
	unsigned int (*send)(struct vecring *link, const struct vecring_frame *frames,
			     unsigned int count);

	/* These two are for a caller that has entered the queue, and set reserved.ring. */
	void (*reserve)(struct vecring *link, struct vecring_buffer *buffers, unsigned int count);
	unsigned int (*commit)(struct vecring *link, const struct vecring_buffer *buffers,
			       unsigned int count);
} vecring_sender_sse, vecring_sender_avx2, vecring_sender_avx512;

#endif
