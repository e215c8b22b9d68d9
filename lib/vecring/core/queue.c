/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bell.h"

#define FOREACH_RING(ring, first)                                                                  \
	for (struct vecring_ring *ring = (first); ring;                                            \
	     ring = ring->sibling == (first) ? NULL : ring->sibling)

static int
watch(const struct vecring_queue *queue, int fd)
{
	/* Edge-triggered, since a bell is left unread for long. */
	struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};

	return epoll_ctl(queue->poll_fd, EPOLL_CTL_ADD, fd, &event);
}

int
vecring_queue_init(struct vecring_queue *queue, bool sleeps)
{
	*queue = (struct vecring_queue){.poll_fd = -1, .kick_fd = -1};
	queue->must_fence =
		syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0;
	if (!sleeps)
		return 0;

	queue->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	queue->kick_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (queue->poll_fd < 0 || queue->kick_fd < 0 || watch(queue, queue->kick_fd) < 0) {
		int ret = -errno;

		vecring_queue_fini(queue);
		return ret;
	}
	return 0;
}

void
vecring_queue_fini(struct vecring_queue *queue)
{
	if (queue->poll_fd >= 0)
		close(queue->poll_fd);
	if (queue->kick_fd >= 0)
		close(queue->kick_fd);
	queue->poll_fd = queue->kick_fd = -1;
}

void
vecring_queue_arm(struct vecring_queue *queue)
{
	struct epoll_event events[VECRING_MAX_QUEUES + 1];
	/* Forget old wake-ups first, so that a peer arriving from here on leaves a new one. */
	int count = epoll_wait(queue->poll_fd, events, VECRING_MAX_QUEUES + 1, 0);
	struct vecring_ring *first = vecring_queue_enter(queue);

	FOREACH_RING (ring, first) {
		for (int i = 0; i < count; i++)
			if (events[i].data.fd == ring->bell && vecring_bell_is_filling(ring->bell))
				eventfd_write(ring->link_wake, 1);
		vecring_ring_ask_wake(ring);
	}
	vecring_queue_leave(queue);
}

void
vecring_queue_kick(const struct vecring_queue *queue)
{
	if (queue->kick_fd >= 0)
		eventfd_write(queue->kick_fd, 1);
}

uint32_t
vecring_queue_backlog(struct vecring_queue *queue)
{
	struct vecring_ring *first = vecring_queue_enter(queue);
	uint32_t frames = 0;

	FOREACH_RING (ring, first) {
		frames += vecring_cursors_backlog(ring, vecring_cursor_load(ring->peer_signals),
						  ring->own);
	}
	vecring_queue_leave(queue);
	return frames;
}

uint32_t
vecring_queue_unread(struct vecring_queue *queue)
{
	const struct vecring_ring *ring = vecring_queue_enter(queue);
	const uint32_t frames =
		ring ? vecring_cursors_backlog(ring, ring->own,
					       vecring_cursor_load(ring->peer_signals))
		     : 0;

	vecring_queue_leave(queue);
	return frames;
}

void
vecring_queue_arm_rx(struct vecring_queue *queue)
{
	vecring_queue_arm(queue);
	/* An empty burst may have dropped all that it read, so it does not prove an empty ring. */
	if (vecring_queue_backlog(queue) > 0)
		vecring_queue_kick(queue);
}

void
vecring_queue_attach(struct vecring_queue *queue, struct vecring_ring *first)
{
	first->turn = first;
	FOREACH_RING (ring, first)
		if (queue->poll_fd >= 0 && watch(queue, ring->bell) < 0)
			vecring_ring_break(ring);
	/* Pairs with the acquire in vecring_queue_enter(). */
	atomic_store_explicit(&queue->ring, first, memory_order_release);
	vecring_queue_kick(queue);
}

static void
detach(struct vecring_queue *queue)
{
	struct vecring_ring *first = atomic_exchange(&queue->ring, NULL);

	/* Closing a bell would not do this, since the peer may hold a copy of it. */
	FOREACH_RING (ring, first)
		if (queue->poll_fd >= 0)
			epoll_ctl(queue->poll_fd, EPOLL_CTL_DEL, ring->bell, NULL);
	if (first)
		vecring_queue_kick(queue);
}

void
vecring_queues_detach(struct vecring_queue *const queues[], unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		detach(queues[i]);
	syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);

	/* A burst is over at once, but frames that are read in place can be held for long. */
	for (unsigned int i = 0, pause = 10; i < count; i++)
		/* Pairs with the release in vecring_queue_leave(). */
		while (atomic_load_explicit(&queues[i]->busy, memory_order_acquire))
			usleep(pause < 10000 ? pause *= 2 : pause);
}
