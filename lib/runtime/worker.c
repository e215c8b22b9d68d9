/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_launch.h>
#include <rte_malloc.h>

#include "runtime.h"

#define QUIET_ROUNDS 16

void *
vn_task_new(struct vn_runtime *rt, size_t size, unsigned int slot,
	    enum vn_task_state (*poll)(struct vn_task *task))
{
	struct vn_task *task = rte_zmalloc("task", size, RTE_CACHE_LINE_SIZE);

	if (!task) {
		vn_log("out of memory: give the EAL more with -m, or lower --queues");
		return NULL;
	}
	*task = (struct vn_task){.poll = poll,
				 .rt = rt,
				 .fd = -1,
				 .wake_at = VN_NEVER,
				 .worker = slot % rte_lcore_count()};
	task->next = rt->tasks[task->worker];
	rt->tasks[task->worker] = task;
	return task;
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
poll_tasks(struct vn_idler *idler)
{
	bool running = true, progress = false;

	for (unsigned int round = 0; running; round++) {
		const bool hurried = progress && round % QUIET_ROUNDS != 0;

		running = progress = false;
		for (struct vn_task *task = idler->tasks; task; task = task->next) {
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
			idler->since = 0;
			if (idler->armed)
				vn_idler_disarm(idler);
		} else if (running) {
			vn_idle(idler);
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
	struct vn_idler idler = {.rt = rt,
				 .tasks = rt->tasks[vn_slot_of(rte_lcore_id())],
				 .shares_cpu = shares_cpu(rt)};

	if (idler.tasks) {
		vn_idler_init(&idler);
		poll_tasks(&idler);
		vn_idler_fini(&idler);
	}
	sem_post(&rt->workers_done);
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
