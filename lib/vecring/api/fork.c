/* SPDX-License-Identifier: BSD-3-Clause */

/* A forked child has neither a link's thread nor its rings, so its copy of the link is shut off. */
#include <fcntl.h>
#include <unistd.h>

#include "handle.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, vecring) links;

static void
lock_links(void)
{
	pthread_mutex_lock(&lock);
}

static void
unlock_links(void)
{
	pthread_mutex_unlock(&lock);
}

void
vecring_follow_forks(struct vecring *link)
{
	lock_links();
	LIST_INSERT_HEAD(&links, link, entry);
	unlock_links();
}

void
vecring_ignore_forks(struct vecring *link)
{
	lock_links();
	LIST_REMOVE(link, entry);
	unlock_links();
}

/* The child's descriptor keeps its number, but must not take the parent's wake-ups. */
static void
shut_off(struct vecring_way *way)
{
	const int number = way->queue.poll_fd;

	close(way->queue.kick_fd);
	if (vecring_queue_init(&way->queue, true) < 0) {
		close(number);
		return;
	}
	dup3(way->queue.poll_fd, number, O_CLOEXEC);
	close(way->queue.poll_fd);
	way->queue.poll_fd = number;
	vecring_queue_kick(&way->queue);
}

static void
shut_off_in_child(void)
{
	struct vecring *link;

	LIST_FOREACH (link, &links, entry) {
		shut_off(&link->rx);
		shut_off(&link->tx);
		link->reader.ring = link->reserved.ring = NULL;
		link->control = NULL;
		link->up = false;
		link->status_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
		link->status = (struct vecring_error){
			.text = "the link was opened before fork(): open it in the process that uses it"};
	}
	unlock_links();
}

__attribute__((constructor)) static void
register_handlers(void)
{
	pthread_atfork(lock_links, unlock_links, shut_off_in_child);
}
