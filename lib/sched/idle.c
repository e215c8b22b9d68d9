/* SPDX-License-Identifier: BSD-3-Clause */
#include "idle.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_pause.h>

#include "stop.h"

#define SPIN_TIME (5 * VN_US)
#define AWAKE_TIME (50 * VN_US) /* about what going to sleep and waking again costs */
#define LONGEST_NAP (2 * VN_MS)
#define LONGEST_SLEEP VN_SECOND

#define PARK_AFTER (10 * VN_MS)
#define CHECK_INTERVAL (50 * VN_US) /* the most that a busy worker adds to a parked task's wait */
#define MAX_EVENTS 64
#define SWEEP_TASKS 16

static bool
change_watch(const struct vn_idle *idle, struct vn_waker *waker, bool on)
{
	if (waker->ops && waker->ops->watch)
		return waker->ops->watch(waker, idle->epoll, on);
	waker->event.epdata.event = EPOLLIN | EPOLLET;
	waker->event.epdata.data = waker;
	return waker->fd >= 0 && rte_epoll_ctl(idle->epoll, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
					       waker->fd, &waker->event) == 0;
}

/* Whatever cannot be watched is polled between naps. */
void
vn_idle_set_watched(const struct vn_idle *idle, struct vn_waker *waker, bool on)
{
	if (on != waker->watched)
		waker->watched = idle->epoll >= 0 && change_watch(idle, waker, on) && on;
}

static void
watch(const struct vn_idle *idle, struct vn_waker *waker)
{
	if (waker && waker->users++ == 0)
		vn_idle_set_watched(idle, waker, true);
}

static void
unwatch(const struct vn_idle *idle, struct vn_waker *waker)
{
	if (waker && --waker->users == 0)
		vn_idle_set_watched(idle, waker, false);
}

void
vn_idle_watch(struct vn_idle *idle, struct vn_task *task)
{
	task->fd_waker.fd = task->fd;
	watch(idle, &task->fd_waker);
	watch(idle, task->input);
	watch(idle, task->output);
}

void
vn_idle_unwatch(struct vn_idle *idle, struct vn_task *task)
{
	unwatch(idle, &task->fd_waker);
	unwatch(idle, task->input);
	unwatch(idle, task->output);
}

void
vn_idle_start(struct vn_idle *idle, int bell)
{
	struct vn_task *task;

	if (idle->epoll >= 0)
		prctl(PR_SET_TIMERSLACK, 1000UL);
	idle->stop.fd = vn_stop_state.fd;
	idle->bell.fd = bell;
	watch(idle, &idle->stop);
	watch(idle, &idle->bell);
	LIST_FOREACH (task, &idle->active, entry)
		vn_idle_watch(idle, task);
}

void
vn_idle_end(struct vn_idle *idle)
{
	struct vn_task *task;

	LIST_FOREACH (task, &idle->active, entry)
		vn_idle_unwatch(idle, task);
	if (idle->epoll >= 0)
		close(idle->epoll);
	idle->epoll = -1;
}

/* The one that the task waits for, or NULL. */
static struct vn_waker *
awaited(struct vn_task *task)
{
	switch (task->state) {
	case VN_WAIT_RX:
		return task->input;
	case VN_WAIT_TX:
		return task->output;
	case VN_WAIT_FD:
		return &task->fd_waker;
	default:
		return NULL;
	}
}

static void
arm(struct vn_waker *waker)
{
	if (waker && waker->watched && waker->ops && waker->ops->arm)
		waker->ops->arm(waker);
}

void
vn_idle_disarm(struct vn_idle *idle)
{
	const struct vn_task *task;

	idle->armed = false;
	LIST_FOREACH (task, &idle->active, entry) {
		struct vn_waker *input = task->input;

		if (input && input->watched && input->ops && input->ops->disarm)
			input->ops->disarm(input);
	}
}

void
vn_idle_unlist(struct vn_idle *idle, struct vn_task *task)
{
	if (idle->sweep == task)
		idle->sweep = LIST_NEXT(task, entry);
	LIST_REMOVE(task, entry);
}

static void
set_parked(struct vn_idle *idle, struct vn_task *task, bool parked)
{
	task->parked = parked;
	vn_idle_unlist(idle, task);
	if (parked)
		LIST_INSERT_HEAD(&idle->parked, task, entry);
	else
		LIST_INSERT_HEAD(&idle->active, task, entry);
}

static void
take_events(struct vn_idle *idle)
{
	struct rte_epoll_event events[MAX_EVENTS];

	for (int count = rte_epoll_wait(idle->epoll, events, MAX_EVENTS, 0); count-- > 0;) {
		const struct vn_waker *waker = events[count].epdata.data;

		if (waker->task && waker->task->parked)
			set_parked(idle, waker->task, false);
	}
}

static bool
can_park(const struct vn_idle *idle, const struct vn_task *task)
{
	return task->state == VN_WAIT_RX && task->wake_at == VN_NEVER &&
	       (task->input->watched || idle->busy_poll) && task->input->ops &&
	       task->input->ops->allows_parking;
}

static void
sweep(struct vn_idle *idle)
{
	idle->sweep = idle->sweep ?: LIST_FIRST(&idle->parked);
	for (unsigned int i = 0; i < SWEEP_TASKS && idle->sweep; i++) {
		struct vn_task *task = idle->sweep;

		idle->sweep = LIST_NEXT(task, entry);
		task->state = task->poll(task);
		if (!can_park(idle, task)) {
			task->worked = true;
			set_parked(idle, task, false);
		}
	}
}

static void
park_idle_tasks(struct vn_idle *idle)
{
	for (struct vn_task *task = LIST_FIRST(&idle->active), *next; task; task = next) {
		next = LIST_NEXT(task, entry);
		if (!task->worked && can_park(idle, task) &&
		    (idle->cheap_tasks > VN_FEW_TASKS || vn_task_weight(task) > 1)) {
			/* A frame may have come just before the arming. */
			arm(task->input);
			task->state = task->poll(task);
			if (can_park(idle, task))
				set_parked(idle, task, true);
		}
		task->worked = false;
	}
}

/* To ask the epoll set costs one system call for them all. */
static void
park_costly_tasks(struct vn_idle *idle)
{
	for (struct vn_task *task = LIST_FIRST(&idle->active), *next; task; task = next) {
		next = LIST_NEXT(task, entry);
		if (vn_task_weight(task) > 1 && can_park(idle, task))
			set_parked(idle, task, true);
	}
}

void
vn_idle_review(struct vn_idle *idle, bool pressed)
{
	uint64_t now;

	if (vn_stopping()) {
		while (!LIST_EMPTY(&idle->parked))
			set_parked(idle, LIST_FIRST(&idle->parked), false);
		return;
	}
	if (idle->busy_poll && idle->tasks == idle->cheap_tasks)
		sweep(idle);
	/* Once it is armed, an event is what will end the worker's sleep. */
	if (idle->armed || (now = vn_now()) < idle->next_check)
		return;
	idle->next_check = now + CHECK_INTERVAL;
	if (pressed && idle->tasks > idle->cheap_tasks)
		park_costly_tasks(idle);
	if (!idle->busy_poll && !LIST_EMPTY(&idle->parked))
		take_events(idle);
	if (idle->busy_poll && idle->tasks > idle->cheap_tasks)
		sweep(idle);
	if (now >= idle->next_review && idle->tasks > VN_FEW_TASKS) {
		idle->next_review = now + PARK_AFTER;
		park_idle_tasks(idle);
	}
}

/* How long the worker may sleep. Naps grow with the idle time, to keep their delay in proportion.
 */
static uint64_t
time_to_spare(const struct vn_idle *idle, uint64_t now)
{
	const uint64_t nap = RTE_MIN((now - idle->since) / 4, (uint64_t)LONGEST_NAP);
	uint64_t spare = vn_stopping() || idle->epoll < 0 ? nap : LONGEST_SLEEP;
	struct vn_task *task;

	LIST_FOREACH (task, &idle->active, entry) {
		if (task->state == VN_DONE)
			continue;
		if (awaited(task) && !awaited(task)->watched)
			spare = RTE_MIN(spare, nap);
		/* Waking takes a while, so be early and poll through the rest. */
		if (task->wake_at < now + AWAKE_TIME)
			return 0;
		spare = RTE_MIN(spare, task->wake_at - now - AWAKE_TIME);
	}
	return spare;
}

static void
sleep_for(struct vn_idle *idle, uint64_t time)
{
	struct pollfd set = {.fd = idle->epoll, .events = POLLIN};
	const struct timespec timeout = vn_timespec(time);

	/* epoll's own time-out counts in milliseconds. */
	if (ppoll(&set, 1, &timeout, NULL) > 0)
		take_events(idle);
}

void
vn_idle_wait(struct vn_idle *idle)
{
	const uint64_t now = vn_now();
	uint64_t spare = 0;
	struct vn_task *task;

	if (idle->since == 0)
		atomic_store_explicit(&idle->since, now, memory_order_relaxed);
	if (now - idle->since < SPIN_TIME || (idle->busy_poll && !idle->shares_cpu)) {
		idle->until = now;
		rte_pause();
		return;
	}
	if (!idle->busy_poll && now - idle->since >= AWAKE_TIME)
		spare = time_to_spare(idle, now);

	if (spare == 0) {
		/* On a shared CPU this lets the peer fill or empty a whole ring in one turn. */
		sched_yield();
		/* A short wait for a time must not keep the parked tasks from being looked at. */
		if (idle->armed && !LIST_EMPTY(&idle->parked))
			vn_idle_disarm(idle);
	} else if (!idle->armed) {
		/* A frame may have come just before this, so the tasks are polled once more. */
		LIST_FOREACH (task, &idle->active, entry)
			arm(awaited(task));
		idle->armed = true;
	} else {
		sleep_for(idle, spare);
		vn_idle_disarm(idle);
	}
	idle->until = vn_now();
}
