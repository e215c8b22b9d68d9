/* SPDX-License-Identifier: BSD-3-Clause */
#include "call.h"

#include <semaphore.h>
#include <sys/eventfd.h>

#include <rte_lcore.h>

#include "control.h"
#include "util/clock.h"
#include "util/error.h"

#define PROBE_TIMEOUT VN_SECOND

struct vn_call {
	void (*run)(void *context, unsigned int worker);
	void *context;
	sem_t done;
};

struct vn_mailbox vn_mailboxes[RTE_MAX_LCORE];

/* This takes the place of a call while the worker does not run. Callers then do its work. */
static struct vn_call not_running;

int
vn_mailboxes_init(void)
{
	for (unsigned int slot = 0; slot < rte_lcore_count(); slot++) {
		vn_mailboxes[slot] = (struct vn_mailbox){
			.call = &not_running, .bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
		if (vn_mailboxes[slot].bell < 0)
			return vn_failure("cannot set up the workers: %m");
	}
	return 0;
}

void
vn_mailboxes_open(void)
{
	/* No command may be doing a worker's work for it as the worker starts. */
	vn_control_lock();
	for (unsigned int slot = 0; slot < rte_lcore_count(); slot++)
		vn_mailboxes[slot].call = NULL;
	vn_control_unlock();
}

/* Returns false if the worker does not run. */
static bool
post_call(struct vn_mailbox *mailbox, struct vn_call *call)
{
	if (!atomic_compare_exchange_strong(&mailbox->call, &(struct vn_call *){NULL}, call))
		return false;
	eventfd_write(mailbox->bell, 1);
	return true;
}

static void
await_call(struct vn_call *call)
{
	while (sem_wait(&call->done) < 0)
		;
}

void
vn_worker_call(unsigned int slot, void (*run)(void *context, unsigned int worker), void *context)
{
	struct vn_call call = {.run = run, .context = context};

	sem_init(&call.done, 0, 0);
	if (post_call(&vn_mailboxes[slot], &call))
		await_call(&call);
	else if (run)
		run(context, slot);
	sem_destroy(&call.done);
}

static void
take_call(unsigned int slot, struct vn_call *next)
{
	struct vn_call *call = atomic_exchange(&vn_mailboxes[slot].call, next);

	if (!call)
		return;
	if (call->run)
		call->run(call->context, slot);
	sem_post(&call->done);
}

void
vn_mailbox_take(unsigned int slot)
{
	take_call(slot, NULL);
}

void
vn_mailbox_close(unsigned int slot)
{
	take_call(slot, &not_running);
}

void
vn_workers_call(void (*run)(void *context, unsigned int worker), void *context)
{
	for (unsigned int slot = 0; slot < rte_lcore_count(); slot++)
		vn_worker_call(slot, run, context);
}

/* Returns false if the worker has not taken the call by the deadline, and now never will. */
static bool
await_probe(struct vn_mailbox *mailbox, struct vn_call *probe, const struct timespec *deadline)
{
	while (sem_timedwait(&probe->done, deadline) < 0) {
		if (errno == EINTR)
			continue;
		if (atomic_compare_exchange_strong(&mailbox->call, &(struct vn_call *){probe},
						   NULL))
			return false;
		await_call(probe);
		break;
	}
	return true;
}

int
vn_workers_probe(void)
{
	const struct timespec deadline = vn_timespec(vn_clock(CLOCK_REALTIME) + PROBE_TIMEOUT);
	const unsigned int count = rte_lcore_count();
	struct vn_call probes[RTE_MAX_LCORE] = {0};
	bool posted[RTE_MAX_LCORE];
	int first = -1;

	for (unsigned int slot = 0; slot < count; slot++) {
		sem_init(&probes[slot].done, 0, 0);
		posted[slot] = post_call(&vn_mailboxes[slot], &probes[slot]);
	}
	for (unsigned int slot = 0; slot < count; slot++) {
		vn_mailboxes[slot].stuck =
			posted[slot] && !await_probe(&vn_mailboxes[slot], &probes[slot], &deadline);
		if (vn_mailboxes[slot].stuck && first < 0)
			first = (int)slot;
		sem_destroy(&probes[slot].done);
	}
	return first;
}

bool
vn_worker_is_stuck(unsigned int slot)
{
	return vn_mailboxes[slot].stuck;
}

int
vn_workers_check(void)
{
	const int stuck = vn_workers_probe();

	if (stuck >= 0)
		return vn_failure("worker %d has not run for a second, so nothing was changed: see "
				  "what holds its CPU, or restart the program",
				  stuck);
	return 0;
}
