/* SPDX-License-Identifier: BSD-3-Clause */
#include "ring.h"

#include <sys/socket.h>

void
vecring_ring_break(struct vecring_ring *ring)
{
	/* Both ends' control paths see the hang-up, so the data path needs no other signal. */
	if (!atomic_exchange(&ring->broken, true))
		shutdown(ring->socket, SHUT_RDWR);
}

/*
 * The sleeper stores its wake-up number and then loads the cursor. The waker stores the cursor
 * and then loads the number. With a full fence between each store and load, at least one of them
 * sees the other's store: either the sleeper finds work or the waker rings.
 */
void
vecring_ring_wake_peer(struct vecring_ring *ring)
{
	atomic_thread_fence(memory_order_seq_cst);

	uint32_t asked = atomic_load_explicit(&ring->peer_signals->wake, memory_order_relaxed);

	if (vecring_likely(asked == ring->wake_answered))
		return;
	ring->wake_answered = asked;
	/* A full socket has been rung already, and a closed one needs no ringing. */
	send(ring->bell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void
vecring_ring_ask_wake(struct vecring_ring *ring)
{
	atomic_store_explicit(&ring->own_signals->wake, ++ring->wake_asked, memory_order_relaxed);
	atomic_thread_fence(memory_order_seq_cst);
}
