/* SPDX-License-Identifier: BSD-3-Clause */
#include "worker.h"

#include <semaphore.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>
#include <rte_cycles.h>
#include <rte_launch.h>
#include <rte_lcore.h>

#include "control.h"
#include "idle.h"
#include "stop.h"
#include "util/count.h"
#include "util/error.h"

#define QUIET_ROUNDS 16
#define MOST_EXTRA_POLLS 15
#define POLLS_PER_REVIEW 16

struct worker {
	alignas(RTE_CACHE_LINE_SIZE) struct vn_idle idle;
	bool watching; /* its tasks' wakers, as it does while it runs */

	_Atomic uint64_t began, idle_time; /* the second is up to idle.since */
	uint64_t busy_time;                /* as last told */
};

static struct worker workers[RTE_MAX_LCORE];
static bool awaits_tasks;
static sem_t ended;

__thread unsigned int vn_this_worker;
__thread uint64_t vn_kernel_called_at;

void *
vn_task_alloc(size_t size, unsigned int slot, enum vn_task_state (*poll)(struct vn_task *task))
{
	/* Not from the EAL, whose memory the pools may have used up. */
	struct vn_task *task = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));

	if (!task) {
		vn_error_raise(VN_FAILED, NULL, "", "out of memory");
		return NULL;
	}
	memset(task, 0, size);
	*task = (struct vn_task){
		.poll = poll, .fd = -1, .wake_at = VN_NEVER, .worker = slot % rte_lcore_count()};
	return task;
}

static void
attach(void *context, unsigned int slot)
{
	struct vn_idle *idle = &workers[slot].idle;
	struct vn_task *task = context;

	LIST_INSERT_HEAD(&idle->active, task, entry);
	idle->tasks += vn_task_weight(task);
	idle->cheap_tasks += vn_task_weight(task) == 1;
	if (task->input && !task->input->task)
		task->input->task = task;
	if (task->output && !task->output->task)
		task->output->task = task;
	if (workers[slot].watching)
		vn_idle_watch(idle, task);
}

static void
detach(void *context, unsigned int slot)
{
	struct vn_idle *idle = &workers[slot].idle;
	struct vn_task *task = context;

	vn_idle_unlist(idle, task);
	idle->tasks -= vn_task_weight(task);
	idle->cheap_tasks -= vn_task_weight(task) == 1;
	task->parked = false;
	if (workers[slot].watching)
		vn_idle_unwatch(idle, task);
	if (task->input && task->input->task == task)
		task->input->task = NULL;
	if (task->output && task->output->task == task)
		task->output->task = NULL;
}

void
vn_task_add(struct vn_task *task)
{
	vn_worker_call(task->worker, attach, task);
}

void
vn_task_remove(struct vn_task *task)
{
	vn_worker_call(task->worker, detach, task);
}

bool
vn_task_move(struct vn_task *task, unsigned int slot)
{
	bool moves;

	vn_task_remove(task);
	moves = task->may_move(task, slot);
	if (moves)
		task->worker = slot;
	vn_task_add(task);
	return moves;
}

struct watch {
	struct vn_waker *waker;
	bool on;
};

static void
change_watch(void *context, unsigned int slot)
{
	const struct watch *watch = context;

	if (workers[slot].watching)
		vn_idle_set_watched(&workers[slot].idle, watch->waker, watch->on);
}

void
vn_task_watch_input(struct vn_task *task, bool on)
{
	vn_worker_call(task->worker, change_watch, &(struct watch){task->input, on});
}

void *
vn_task_new(size_t size, unsigned int slot, enum vn_task_state (*poll)(struct vn_task *task))
{
	struct vn_task *task = vn_task_alloc(size, slot, poll);

	if (task)
		vn_task_add(task);
	return task;
}

static bool
shares_cpu(void)
{
	cpu_set_t own = rte_lcore_cpuset(rte_lcore_id()), others = vn_control_cpus;
	unsigned int lcore;

	RTE_LCORE_FOREACH (lcore) {
		cpu_set_t cpus = rte_lcore_cpuset(lcore);

		if (lcore != rte_lcore_id())
			CPU_OR(&others, &others, &cpus);
	}
	CPU_AND(&others, &others, &own);
	return CPU_COUNT(&others) > 0;
}

static void
end_idling(struct worker *worker)
{
	vn_count(&worker->idle_time, worker->idle.until - worker->idle.since);
	atomic_store_explicit(&worker->idle.since, 0, memory_order_release);
}

uint64_t
vn_worker_busy_time(unsigned int slot)
{
	struct worker *worker = &workers[slot];
	const uint64_t began = worker->began, since = worker->idle.since, idle = worker->idle_time;
	const uint64_t until = since ?: vn_now();

	/* An idle spell that ends between those loads is counted twice. The total must not fall. */
	if (began && until > began + idle + worker->busy_time)
		worker->busy_time = until - began - idle;
	return worker->busy_time;
}

/* Otherwise a NIC would get one burst in for each that every other task sends out. */
static inline void
catch_up(struct vn_task *task)
{
	for (unsigned int i = 0; i < MOST_EXTRA_POLLS && task->state == VN_BUSY &&
				 task->input->behind && !vn_kernel_called_at;
	     i++)
		task->state = task->poll(task);
}

/* The tasks that make no system calls are owed as much time as those calls have taken. */
struct debt {
	uint64_t owed;    /* for this round's calls */
	uint64_t paid_at; /* or 0 */
};

static __rte_noinline void
charge(struct debt *debt, struct vn_task *task)
{
	task->called_kernel = vn_kernel_called_at != 0;
	if (task->called_kernel)
		debt->owed += rte_rdtsc() - vn_kernel_called_at;
}

/* Between rounds. "wanted" is whether any of those tasks got anywhere. */
static __rte_noinline void
settle(struct debt *debt, bool wanted)
{
	const uint64_t now = rte_rdtsc(), paid_at = RTE_MAX(debt->paid_at, now) + debt->owed;

	*debt = (struct debt){.paid_at = wanted && paid_at > now ? paid_at : 0};
}

static void
poll_tasks(struct worker *worker)
{
	const struct vn_mailbox *mailbox = &vn_mailboxes[vn_this_worker];
	struct vn_idle *idle = &worker->idle;
	bool running = true, progress = false, cheap_progress = false;
	struct debt debt = {0};
	unsigned int polls = 0;

	for (unsigned int round = 0; running; round++) {
		const bool hurried = cheap_progress && round % QUIET_ROUNDS != 0;
		struct vn_task *task;

		if (unlikely(idle->tasks > VN_FEW_TASKS || !LIST_EMPTY(&idle->parked)) &&
		    (++polls >= POLLS_PER_REVIEW || !progress)) {
			polls = 0;
			vn_idle_review(idle, cheap_progress);
		}
		if (unlikely(debt.owed | debt.paid_at))
			settle(&debt, cheap_progress);
		cheap_progress = false;
		running = (awaits_tasks && !vn_stopping()) || !LIST_EMPTY(&idle->parked);
		progress = atomic_load_explicit(&mailbox->call, memory_order_relaxed) != NULL;
		if (unlikely(progress))
			vn_mailbox_take(vn_this_worker);
		LIST_FOREACH (task, &idle->active, entry) {
			const enum vn_task_state before = task->state;

			if (before == VN_DONE)
				continue;
			running = true;
			if (hurried && task->seldom && before != VN_BUSY)
				continue;
			if (unlikely(debt.paid_at) && task->called_kernel) {
				progress |= before == VN_BUSY;
				continue;
			}
			vn_kernel_called_at = 0;
			task->state = task->poll(task);
			polls++;
			/* A task that now waits for something else has not been armed for it. */
			if (task->state == VN_BUSY || task->state != before)
				progress = task->worked = true;
			if (task->urgent)
				catch_up(task);
			if (unlikely(vn_kernel_called_at || task->called_kernel))
				charge(&debt, task);
			else
				cheap_progress |= task->state == VN_BUSY;
		}
		if (progress) {
			if (unlikely(atomic_load_explicit(&idle->since, memory_order_relaxed)))
				end_idling(worker);
			if (idle->armed)
				vn_idle_disarm(idle);
		} else if (running) {
			vn_idle_wait(idle);
		}
	}
}

/* Lcore numbers can have gaps, and service cores among them. */
unsigned int
vn_slot_of(unsigned int lcore)
{
	unsigned int other, slot = 0;

	RTE_LCORE_FOREACH (other)
		slot += other < lcore;
	return slot;
}

static int
run_worker(void *unused __rte_unused)
{
	struct worker *worker = &workers[vn_slot_of(rte_lcore_id())];

	vn_this_worker = worker - workers;
	worker->idle.shares_cpu = shares_cpu();
	worker->watching = true;
	vn_idle_start(&worker->idle, vn_mailboxes[vn_this_worker].bell);
	worker->began = vn_now();
	poll_tasks(worker);
	if (worker->idle.since == 0)
		worker->idle.since = vn_now();
	vn_idle_end(&worker->idle);
	worker->watching = false;
	vn_mailbox_close(vn_this_worker);
	sem_post(&ended);
	return 0;
}

int
vn_workers_init(bool busy_poll)
{
	for (unsigned int slot = 0; slot < rte_lcore_count(); slot++)
		workers[slot] = (struct worker){
			.idle = {.busy_poll = busy_poll,
				 .epoll = busy_poll ? -1 : epoll_create1(EPOLL_CLOEXEC)}};
	return vn_mailboxes_init();
}

void
vn_workers_never_sleep(void)
{
	for (unsigned int slot = 0; slot < rte_lcore_count(); slot++) {
		struct vn_idle *idle = &workers[slot].idle;

		if (idle->epoll >= 0)
			close(idle->epoll);
		idle->epoll = -1;
		idle->busy_poll = true;
	}
}

void
vn_workers_run(bool tasks_may_come)
{
	awaits_tasks = tasks_may_come;
	sem_init(&ended, 0, 0);
	vn_mailboxes_open();
	rte_eal_mp_remote_launch(run_worker, NULL, CALL_MAIN);
	/* The EAL's own wait spins, and the main lcore may have finished long before the others. */
	for (unsigned int done = 0; done < rte_lcore_count();)
		done += sem_wait(&ended) == 0;
	rte_eal_mp_wait_lcore();
	sem_destroy(&ended);
}
