/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Giving a link to another worker. That worker sends on other queues, so its frames could overtake
 * those that the old one has sent. The link is therefore left unread until those have gone, and
 * stays where it is if they take too long.
 */
#include "move.h"

#include <unistd.h>

#include "sched/worker.h"
#include "state.h"

#define LONGEST_WAIT (5 * VN_MS)
#define DEVICE_WAIT (2 * VN_MS) /* a NIC's full ring leaves in 1.3 ms at 10 Gbit/s */
#define STALLED_AFTER VN_SECOND
#define POLL_US 50

struct handover {
	struct switch_task *task;
	uint64_t began;
	bool marked, clear;
};

/* Whether the output's peer has read all that this worker had sent when the wait began. */
static bool
has_caught_up(struct output *output, const struct handover *handover)
{
	const uint64_t now = vn_now(), sent = output->txq->counters[VN_TX_PACKETS];
	int64_t read;

	if (!output->txq->frame_ops || !output->txq->frame_ops->unread)
		return now - handover->began >= DEVICE_WAIT;
	if (!handover->marked)
		output->mark = sent;
	read = (int64_t)(sent - vn_unread(output->txq));
	if (read >= (int64_t)output->mark)
		return true;
	if (read != output->read || output->read_at == 0) {
		output->read = read;
		output->read_at = now;
	}
	/* A container that never reads must not tie down all who flood to it. */
	return now - output->read_at >= STALLED_AFTER;
}

/* This runs on the old worker, whose queues they are. */
static void
look_at_outputs(void *context, unsigned int worker __rte_unused)
{
	struct handover *handover = context;
	const struct switch_task *self = handover->task;

	handover->clear = true;
	for (unsigned int index = 0; index < SET_WORDS; index++) {
		FOREACH_IN_WORD (id, index, self->sent_to[index]) {
			struct output *output = &self->worker->outputs[id];

			if (output->txq && !has_caught_up(output, handover))
				handover->clear = false;
		}
	}
	handover->marked = true;
}

bool
switch_may_move(struct vn_task *task, unsigned int worker)
{
	struct switch_task *self = container_of(task, struct switch_task, task);
	struct handover handover = {.task = self, .began = vn_now()};

	/* It waits for an output, which another worker would not make any faster. */
	if (self->batch)
		return false;
	for (;; usleep(POLL_US)) {
		vn_worker_call(task->worker, look_at_outputs, &handover);
		if (handover.clear || vn_now() - handover.began >= LONGEST_WAIT)
			break;
	}
	/* Before the next try, what is left will have been read, or its reader has stalled. */
	memset(self->sent_to, 0, sizeof(self->sent_to));
	if (handover.clear)
		self->worker = &self->sw->workers[worker];
	return handover.clear;
}
