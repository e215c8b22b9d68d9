/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_launch.h>

#include "runtime.h"

#define QUIET_ROUNDS 16
#define PROBE_TIMEOUT VN_SECOND
#define PROBE_POLL_US 200

/* These stand in the place of a call: once the worker has ended, and to see whether it runs. */
static struct vn_call ended, probe;

__thread unsigned int vn_this_worker;

void *
vn_task_alloc(struct vn_runtime *rt, size_t size, unsigned int slot,
	      enum vn_task_state (*poll)(struct vn_task *task))
{
	/* Not from the EAL, whose memory the pools may have used up. */
	struct vn_task *task = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));

	if (!task) {
		vn_log("out of memory");
		return NULL;
	}
	memset(task, 0, size);
	*task = (struct vn_task){.poll = poll,
				 .rt = rt,
				 .fd = -1,
				 .wake_at = VN_NEVER,
				 .worker = slot % rte_lcore_count()};
	return task;
}

void
vn_task_attach(struct vn_task *task)
{
	struct vn_worker *worker = &task->rt->workers[task->worker];

	task->next = worker->tasks;
	worker->tasks = task;
	vn_idle_watch(worker, task);
}

void
vn_task_detach(struct vn_task *task)
{
	struct vn_worker *worker = &task->rt->workers[task->worker];
	struct vn_task **link = &worker->tasks;

	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	vn_idle_unwatch(worker, task);
}

void *
vn_task_new(struct vn_runtime *rt, size_t size, unsigned int slot,
	    enum vn_task_state (*poll)(struct vn_task *task))
{
	struct vn_task *task = vn_task_alloc(rt, size, slot, poll);

	if (task)
		vn_task_attach(task);
	return task;
}

void
vn_workers_call(struct vn_runtime *rt, void (*run)(void *context, unsigned int worker),
		void *context)
{
	struct vn_call call = {.run = run, .context = context};

	sem_init(&call.done, 0, 0);
	for (unsigned int i = 0; i < rte_lcore_count(); i++) {
		struct vn_worker *worker = &rt->workers[i];
		struct vn_call *none = NULL;

		if (atomic_compare_exchange_strong(&worker->call, &none, &call)) {
			eventfd_write(worker->bell, 1);
			while (sem_wait(&call.done) < 0)
				;
		} else if (run) {
			run(context, i);
		}
	}
	sem_destroy(&call.done);
}

int
vn_workers_probe(struct vn_runtime *rt)
{
	const uint64_t deadline = vn_now() + PROBE_TIMEOUT;
	int first = -1;

	for (struct vn_worker *worker = rt->workers; worker < rt->workers + rte_lcore_count();
	     worker++)
		if (worker->began && atomic_compare_exchange_strong(
					     &worker->call, &(struct vn_call *){NULL}, &probe))
			eventfd_write(worker->bell, 1);
	for (int i = (int)rte_lcore_count() - 1; i >= 0; i--) {
		struct vn_worker *worker = &rt->workers[i];

		while (worker->call == &probe && vn_now() < deadline)
			usleep(PROBE_POLL_US);
		worker->stuck = atomic_compare_exchange_strong(&worker->call,
							       &(struct vn_call *){&probe}, NULL);
		first = worker->stuck ? i : first;
	}
	return first;
}

int
vn_workers_check(struct vn_runtime *rt)
{
	const int stuck = vn_workers_probe(rt);

	if (stuck >= 0)
		return vn_failure("worker %d has not run for a second, so nothing was changed: see "
				  "what holds its CPU, or restart the program",
				  stuck);
	return 0;
}

static __rte_noinline void
take_call(struct vn_worker *worker, struct vn_call *next)
{
	struct vn_call *call = atomic_exchange(&worker->call, next);

	if (!call || call == &probe)
		return;
	if (call->run)
		call->run(call->context, worker - worker->rt->workers);
	sem_post(&call->done);
}

static bool
shares_cpu(const struct vn_runtime *rt)
{
	cpu_set_t own = rte_lcore_cpuset(rte_lcore_id()), others = rt->control.cpus;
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
end_idling(struct vn_worker *worker)
{
	vn_count(&worker->idle_time, vn_now() - worker->idle_since);
	atomic_store_explicit(&worker->idle_since, 0, memory_order_release);
}

uint64_t
vn_worker_busy_time(struct vn_worker *worker)
{
	const uint64_t began = worker->began, since = worker->idle_since, idle = worker->idle_time;
	const uint64_t until = since ?: vn_now();

	/*
	 * A spell that ends between those loads is counted twice.
	 * A counter must not fall for that.
	 */
	if (began && until > began + idle + worker->busy_time)
		worker->busy_time = until - began - idle;
	return worker->busy_time;
}

static void
poll_tasks(struct vn_worker *worker)
{
	const bool awaits_tasks = worker->rt->changes_ports;
	bool running = true, progress = false;

	for (unsigned int round = 0; running; round++) {
		const bool hurried = progress && round % QUIET_ROUNDS != 0;

		running = awaits_tasks && !vn_stopping(worker->rt);
		progress = atomic_load_explicit(&worker->call, memory_order_relaxed) != NULL;
		if (unlikely(progress))
			take_call(worker, NULL);
		for (struct vn_task *task = worker->tasks; task; task = task->next) {
			enum vn_task_state before = task->state;

			if (before == VN_DONE)
				continue;
			running = true;
			if (hurried && task->seldom && before == VN_WAIT_FD)
				continue;
			task->state = task->poll(task);
			/* A task that now waits for something else has not been armed for it. */
			progress |= task->state == VN_BUSY || task->state != before;
		}
		if (progress) {
			if (unlikely(atomic_load_explicit(&worker->idle_since,
							  memory_order_relaxed)))
				end_idling(worker);
			if (worker->armed)
				vn_idle_disarm(worker);
		} else if (running) {
			vn_idle(worker);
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
run_worker(void *context)
{
	struct vn_runtime *rt = context;
	struct vn_worker *worker = &rt->workers[vn_slot_of(rte_lcore_id())];

	vn_this_worker = worker - rt->workers;
	worker->shares_cpu = shares_cpu(rt);
	vn_idle_init(worker);
	worker->began = vn_now();
	poll_tasks(worker);
	if (worker->idle_since == 0)
		worker->idle_since = vn_now();
	vn_idle_fini(worker);
	take_call(worker, &ended);
	sem_post(&rt->workers_done);
	return 0;
}

int
vn_workers_init(struct vn_runtime *rt)
{
	for (unsigned int i = 0; i < rte_lcore_count(); i++) {
		rt->workers[i] = (struct vn_worker){
			.rt = rt,
			.bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
			.epoll = rt->settings.busy_poll ? -1 : epoll_create1(EPOLL_CLOEXEC),
		};
		if (rt->workers[i].bell < 0)
			return vn_failure("cannot set up the workers: %m");
	}
	return 0;
}

void
vn_workers_run(struct vn_runtime *rt)
{
	sem_init(&rt->workers_done, 0, 0);
	rte_eal_mp_remote_launch(run_worker, rt, CALL_MAIN);
	/* The EAL's own wait spins, and the main lcore may have finished long before the others. */
	for (unsigned int done = 0; done < rte_lcore_count();)
		done += sem_wait(&rt->workers_done) == 0;
	rte_eal_mp_wait_lcore();
	sem_destroy(&rt->workers_done);
}
