/* SPDX-License-Identifier: BSD-3-Clause */
#include "timer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "util/error.h"

#define MAX_EVENTS 64

static TAILQ_HEAD(, vn_timer) timers = TAILQ_HEAD_INITIALIZER(timers);
static int epoll = -1, wake = -1;

static int
watch(int fd, struct vn_timer *timer)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){.events = EPOLLIN, .data.ptr = timer});
}

int
vn_timers_init(void)
{
	epoll = epoll_create1(EPOLL_CLOEXEC);
	wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return watch(wake, NULL) < 0 ? vn_failure("cannot set up the timers: %m") : 0;
}

/* Frequent timers run at multiples of their period, so that they share one wake-up. */
static uint64_t
next_due(const struct vn_timer *timer, uint64_t now)
{
	return now + timer->period - (timer->period <= VN_TICK ? now % timer->period : 0);
}

void
vn_timer_add(struct vn_timer *timer)
{
	timer->due = next_due(timer, vn_now());
	TAILQ_INSERT_TAIL(&timers, timer, entry);
	/* If this fails, the period still serves. */
	if (timer->fd >= 0)
		watch(timer->fd, timer);
	vn_timers_wake();
}

void
vn_timer_remove(struct vn_timer *timer)
{
	TAILQ_REMOVE(&timers, timer, entry);
	if (timer->fd >= 0)
		epoll_ctl(epoll, EPOLL_CTL_DEL, timer->fd, NULL);
}

static void
take_events(void)
{
	struct epoll_event events[MAX_EVENTS];

	for (int count = epoll_wait(epoll, events, MAX_EVENTS, 0); count-- > 0;) {
		struct vn_timer *timer = events[count].data.ptr;

		if (timer)
			timer->due = 0;
		else
			eventfd_read(wake, &(eventfd_t){0});
	}
}

uint64_t
vn_timers_run(uint64_t now)
{
	uint64_t next = VN_NEVER;

	take_events();
	for (struct vn_timer *timer = TAILQ_FIRST(&timers); timer;) {
		if (timer->due > now) {
			next = timer->due < next ? timer->due : next;
			timer = TAILQ_NEXT(timer, entry);
			continue;
		}
		timer->woken = timer->due == 0;
		timer->due = next_due(timer, now);
		timer->run(timer);
		/* It may have changed the list. */
		timer = TAILQ_FIRST(&timers);
	}
	return next;
}

int
vn_timers_fd(void)
{
	return epoll;
}

void
vn_timers_wake(void)
{
	eventfd_write(wake, 1);
}
