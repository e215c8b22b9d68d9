/* SPDX-License-Identifier: BSD-3-Clause */
#include "descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* No peer gets the last quarter of the limit. That is for the application, and for later links. */
#define KEPT_FREE_DIVISOR 4
#define KEPT_FREE_MOST 4096
#define KEPT_FREE_LEAST 8 /* not even a link gets these */

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool *tracked; /* by descriptor */
static int capacity, held, reserved;
static int free_from = INT_MAX; /* from here to the limit, every number was last seen to be free */

void
vecring_fork_lock(void)
{
	pthread_mutex_lock(&lock);
}

void
vecring_fork_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static void
close_in_forked_child(void)
{
	for (int fd = 0; fd < capacity; fd++) {
		if (tracked[fd])
			close(fd);
		tracked[fd] = false;
	}
	held = reserved = 0;
	lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* Before the other parts' handlers, so that this lock is the last that a fork takes. */
__attribute__((constructor(101))) static void
follow_forks(void)
{
	pthread_atfork(vecring_fork_lock, vecring_fork_unlock, close_in_forked_child);
}

void
vecring_fd_unreserve(int count)
{
	pthread_mutex_lock(&lock);
	reserved -= count;
	pthread_mutex_unlock(&lock);
}

static bool
is_free(int fd)
{
	return fcntl(fd, F_GETFD) < 0;
}

/*
 * The kernel hands out the lowest free number, so the free run at the top can only shrink from
 * below. Each call therefore looks at a few numbers, however many links there are.
 */
static bool
has_free_at_top(int limit, int wanted)
{
	static int known_limit;
	bool enough;

	pthread_mutex_lock(&lock);
	if (limit != known_limit)
		free_from = known_limit = limit;
	while (free_from < limit && !is_free(free_from))
		free_from++;
	while (free_from > 0 && limit - free_from < wanted && is_free(free_from - 1))
		free_from--;
	enough = limit - free_from >= wanted;
	pthread_mutex_unlock(&lock);
	return enough;
}

/* This needs no /proc. Only near the limit does it have to count the gaps too. */
static bool
has_free(int limit, int wanted)
{
	if (has_free_at_top(limit, wanted))
		return true;
	for (int fd = limit - 1; wanted > 0 && fd + 1 >= wanted; fd--)
		wanted -= is_free(fd);
	return wanted <= 0;
}

int
vecring_fd_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	return (int)limit.rlim_cur;
}

static bool
reserve(int count, int kept_free)
{
	int unused;

	/* Reserving first makes two links that ask at once see each other. */
	pthread_mutex_lock(&lock);
	reserved += count;
	unused = reserved - held;
	pthread_mutex_unlock(&lock);
	if (has_free(vecring_fd_limit(), unused + kept_free))
		return true;
	vecring_fd_unreserve(count);
	return false;
}

bool
vecring_fd_reserve(int count)
{
	return reserve(count, KEPT_FREE_LEAST);
}

bool
vecring_fd_reserve_spare(int count)
{
	const int share = vecring_fd_limit() / KEPT_FREE_DIVISOR;

	return reserve(count, share < KEPT_FREE_MOST ? share : KEPT_FREE_MOST);
}

static bool
make_room(int fd)
{
	const int wanted = 2 * fd + 64;
	bool *larger = realloc(tracked, wanted);

	if (!larger)
		return false;
	memset(larger + capacity, 0, wanted - capacity);
	tracked = larger;
	capacity = wanted;
	return true;
}

int
vecring_fd_track(int fd)
{
	const int error = errno;

	pthread_mutex_lock(&lock);
	if (fd >= 0 && (fd < capacity || make_room(fd))) {
		tracked[fd] = true;
		held++;
		free_from = fd >= free_from ? fd + 1 : free_from;
	}
	pthread_mutex_unlock(&lock);
	errno = error;
	return fd;
}

static void
forget(int fd)
{
	pthread_mutex_lock(&lock);
	if (fd < capacity && tracked[fd]) {
		tracked[fd] = false;
		held--;
	}
	pthread_mutex_unlock(&lock);
}

void
vecring_fd_close(int fd)
{
	if (fd < 0)
		return;
	vecring_fork_lock();
	forget(fd);
	close(fd);
	vecring_fork_unlock();
}

__attribute__((no_sanitize("address", "thread"))) static int
run_closer(void *fd)
{
	syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	return (int)syscall(SYS_close, *(int *)fd);
}

/*
 * Closing a FUSE file waits for its server, and no signal ends that wait. A thread that is caught
 * there keeps its process from exiting, so a process that shares our descriptors does it instead.
 */
static void
close_from_another_process(int fd)
{
	alignas(16) char stack[32768];
	const pid_t closer =
		clone(run_closer, stack + sizeof(stack), CLONE_VM | CLONE_FILES | CLONE_VFORK, &fd);

	if (closer < 0)
		close(fd);
	else
		waitpid(closer, NULL, __WCLONE);
}

void
vecring_fd_discard(int fd)
{
	static const struct linger never = {0};

	if (fd < 0)
		return;
	forget(fd);
	/* A peer that keeps to the protocol passes only sockets and memfds. */
	if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &never, sizeof(never)) == 0 ||
	    fcntl(fd, F_GET_SEALS) >= 0)
		close(fd);
	else
		close_from_another_process(fd);
}
