/* SPDX-License-Identifier: BSD-3-Clause */
#include "loans.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, vecring_loans) lenders;
static int inotify = -1; /* opened for the first loan, and closed with the last link */

static void
lock_lenders(void)
{
	pthread_mutex_lock(&lock);
}

static void
unlock_lenders(void)
{
	pthread_mutex_unlock(&lock);
}

/* A child that opens links of its own must not read its parent's events. */
static void
reset_in_forked_child(void)
{
	if (inotify >= 0)
		close(inotify);
	inotify = -1;
	LIST_INIT(&lenders);
	unlock_lenders();
}

__attribute__((constructor)) static void
follow_forks(void)
{
	pthread_atfork(lock_lenders, unlock_lenders, reset_in_forked_child);
}

void
vecring_loans_init(struct vecring_loans *loans)
{
	loans->count = 0;
	lock_lenders();
	LIST_INSERT_HEAD(&lenders, loans, entry);
	unlock_lenders();
}

void
vecring_loans_fini(struct vecring_loans *loans)
{
	lock_lenders();
	while (loans->count > 0)
		inotify_rm_watch(inotify, loans->watches[--loans->count]);
	LIST_REMOVE(loans, entry);
	if (LIST_EMPTY(&lenders) && inotify >= 0) {
		close(inotify);
		inotify = -1;
	}
	unlock_lenders();
}

void
vecring_loans_add(struct vecring_loans *loans, int memfd)
{
	char path[32];
	int watch;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", memfd);
	lock_lenders();
	if (inotify < 0)
		inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	watch = inotify_add_watch(inotify, path, IN_DELETE_SELF);
	if (watch >= 0)
		loans->watches[loans->count++] = watch;
	unlock_lenders();
}

static void
repay(int watch)
{
	struct vecring_loans *loans;

	LIST_FOREACH (loans, &lenders, entry) {
		for (unsigned int i = 0; i < loans->count; i++) {
			if (loans->watches[i] == watch) {
				loans->watches[i] = loans->watches[--loans->count];
				return;
			}
		}
	}
}

bool
vecring_loans_exhausted(struct vecring_loans *loans)
{
	struct inotify_event event;
	bool exhausted;

	lock_lenders();
	while (inotify >= 0 && read(inotify, &event, sizeof(event)) > 0)
		if (event.mask & IN_IGNORED)
			repay(event.wd);
	exhausted = loans->count >= VECRING_MAX_LOANS;
	unlock_lenders();
	return exhausted;
}
