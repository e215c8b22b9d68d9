/* SPDX-License-Identifier: BSD-3-Clause */

/* Timers, and tasks that come, go and are parked while the workers run. */
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_common.h>

#include "eal.h"
#include "sched/control.h"
#include "sched/stop.h"
#include "sched/timer.h"
#include "sched/worker.h"
#include "unit.h"

#define TASKS 200
#define TIMEOUT (30 * VN_SECOND)

struct counting_timer {
	struct vn_timer timer;
	unsigned int runs;
	struct vn_timer *victim; /* to remove, or NULL */
};

static void
count_run(struct vn_timer *timer)
{
	struct counting_timer *self = container_of(timer, struct counting_timer, timer);

	self->runs++;
	if (timer->fd >= 0)
		eventfd_read(timer->fd, &(eventfd_t){0});
	if (self->victim)
		vn_timer_remove(self->victim);
	self->victim = NULL;
}

static void
timers_run_when_due_until_they_are_removed(void **state)
{
	const uint64_t hour = 3600 * VN_SECOND, start = vn_now();
	struct counting_timer later = {
		.timer = {.run = count_run, .period = hour, .fd = eventfd(0, 0)}};
	struct counting_timer first = {.timer = {.run = count_run, .period = hour, .fd = -1}};
	struct counting_timer once = {.timer = first.timer, .victim = &once.timer};

	vn_timer_add(&first.timer);
	vn_timer_add(&once.timer);
	vn_timer_add(&later.timer);
	assert_true(vn_timers_run(start) >= start + hour);
	eventfd_write(later.timer.fd, 1);
	vn_timers_run(start);
	assert_true(first.runs == 0 && later.runs == 1);

	first.victim = &later.timer;
	assert_int_equal(vn_timers_run(start + 2 * hour), start + 3 * hour);
	eventfd_write(later.timer.fd, 1);
	vn_timers_run(start + 3 * hour);
	assert_true(first.runs == 2 && once.runs == 1 && later.runs == 1);
	vn_timer_remove(&first.timer);
	assert_int_equal(vn_timers_run(start), VN_NEVER);
	close(later.timer.fd);
}

/* As a link does, it signals work only if it has been armed. */
struct mailbox {
	struct vn_task task;
	struct vn_waker waker;
	_Atomic bool armed, busy;
	_Atomic unsigned long posted, taken, polls;
};

static struct mailbox *mailboxes[TASKS];
static _Atomic(const char *) failure;

static void
arm(struct vn_waker *waker)
{
	container_of(waker, struct mailbox, waker)->armed = true;
}

static enum vn_task_state
take(struct vn_task *task)
{
	struct mailbox *self = container_of(task, struct mailbox, task);

	self->polls++;
	if (self->taken == self->posted)
		return vn_stopping() ? VN_DONE : self->busy ? VN_BUSY : VN_WAIT_RX;
	self->taken++;
	return VN_BUSY;
}

static void
post(struct mailbox *mailbox)
{
	mailbox->posted++;
	if (atomic_exchange(&mailbox->armed, false))
		eventfd_write(mailbox->waker.fd, 1);
}

static struct mailbox *
add_mailbox(unsigned int slot)
{
	static const struct vn_waker_ops ops = {.arm = arm, .allows_parking = true};
	struct mailbox *mailbox = vn_task_alloc(sizeof(*mailbox), slot, take);

	mailbox->waker =
		(struct vn_waker){.ops = &ops, .fd = eventfd(0, 0), .task = &mailbox->task};
	mailbox->task.input = &mailbox->waker;
	vn_control_lock();
	vn_task_add(&mailbox->task);
	vn_control_unlock();
	return mailbox;
}

static void
remove_mailbox(struct mailbox *mailbox)
{
	vn_control_lock();
	vn_task_remove(&mailbox->task);
	vn_control_unlock();
	close(mailbox->waker.fd);
	free(mailbox);
}

#define AWAIT(condition)                                                                           \
	for (const uint64_t deadline = vn_now() + TIMEOUT; !failure && !(condition); usleep(50))   \
		if (vn_now() > deadline)                                                           \
	failure = #condition

/* The first is busy, and the third is on its worker. */
static bool
is_passed_over(void)
{
	const unsigned long idle_polls = mailboxes[2]->polls, busy_polls = mailboxes[0]->polls;

	AWAIT(mailboxes[0]->polls > busy_polls + 10000);
	return mailboxes[2]->polls == idle_polls;
}

static void *
drive(void *unused)
{
	uint64_t seed = fuzz_seed();

	/* One worker never sleeps, and the other mostly does. */
	mailboxes[0]->busy = true;
	post(mailboxes[0]);
	AWAIT(is_passed_over());
	for (unsigned int round = 0; round < 3000; round++) {
		const unsigned int i = 1 + random_below(&seed, TASKS - 1);

		if (round % 10 == 0) {
			remove_mailbox(mailboxes[i]);
			mailboxes[i] = add_mailbox(i);
		}
		post(mailboxes[i]);
		AWAIT(mailboxes[i]->taken == mailboxes[i]->posted);
	}
	/* Stopping must reach the parked ones, with no wake-up of their own. */
	AWAIT(is_passed_over());
	for (unsigned int i = 0; i < TASKS; i++)
		mailboxes[i]->posted++;
	vn_stop();
	return unused;
}

static void
idle_tasks_are_parked_and_miss_nothing(void **state)
{
	pthread_t driver;

	assert_int_equal(vn_workers_init(false), 0);
	for (unsigned int i = 0; i < TASKS; i++)
		mailboxes[i] = add_mailbox(i);
	assert_int_equal(vn_thread_start(&driver, "driver", drive, NULL), 0);
	vn_workers_run(true);
	pthread_join(driver, NULL);
	assert_string_equal(failure ?: "", "");
	for (unsigned int i = 0; i < TASKS; i++) {
		assert_int_equal(mailboxes[i]->taken, mailboxes[i]->posted);
		remove_mailbox(mailboxes[i]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timers_run_when_due_until_they_are_removed),
		cmocka_unit_test(idle_tasks_are_parked_and_miss_nothing),
	};
	int failed;

	sched_getaffinity(0, sizeof(vn_control_cpus), &vn_control_cpus);
	if (vn_stop_init() < 0 || vn_timers_init() < 0 || start_eal() < 0)
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failed;
}
