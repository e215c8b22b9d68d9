/* SPDX-License-Identifier: BSD-3-Clause */
#include "loans.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The control and ring memory of four connections. A peer that is draining holds one's. */
#define MAX_LOANS 8

void
vecring_loans_add(struct vecring_loans *loans, int memfd)
{
	char path[32];

	if (loans->inotify < 0)
		loans->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", memfd);
	if (inotify_add_watch(loans->inotify, path, IN_DELETE_SELF) >= 0)
		loans->outstanding++;
}

bool
vecring_loans_exhausted(struct vecring_loans *loans)
{
	struct inotify_event event;

	while (loans->outstanding > 0 && read(loans->inotify, &event, sizeof(event)) > 0)
		if (event.mask & IN_IGNORED)
			loans->outstanding--;
	return loans->outstanding >= MAX_LOANS;
}

void
vecring_loans_close(struct vecring_loans *loans)
{
	if (loans->inotify >= 0)
		close(loans->inotify);
	*loans = (struct vecring_loans){.inotify = -1};
}
