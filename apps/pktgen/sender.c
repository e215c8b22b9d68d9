/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/eventfd.h>

#include "pktgen.h"

#define LINK_CHECK (100 * VN_MS)
#define START_CHECK (500 * VN_US)
#define POLLS_PER_CLOCK 16

static enum vn_task_state
finish(struct sender *sender)
{
	/* These were never counted as sent, so they are not a loss. */
	vn_outbox_discard(&sender->outbox);
	sender->finished_at = vn_now();
	sender->stuck = sender->blocked_since ? sender->finished_at - sender->blocked_since : 0;
	sender->blocked += sender->stuck;
	if (sender->paced)
		sender->late += sender->stuck;
	sender->armed = false;
	sender->pktgen->senders_left--;
	eventfd_write(sender->pktgen->bell, 1);
	return VN_BUSY;
}

static enum vn_task_state
wait_for_room(struct sender *sender)
{
	struct pktgen *pktgen = sender->pktgen;
	const uint64_t now = sender->now = vn_now();

	if (sender->blocked_since == 0)
		sender->blocked_since = sender->link_seen = now;
	if (sender->task.txq->port->link_up)
		sender->link_seen = now;
	if (pktgen->link_wait && now - sender->link_seen >= pktgen->link_wait)
		pktgen->link_lost = true;
	if (pktgen->link_lost || now - RTE_MIN(now, sender->end) > MAX_LAG)
		return finish(sender);
	sender->task.wake_at = RTE_MIN(now + LINK_CHECK, RTE_MAX(sender->end, now + VN_MS));
	return VN_WAIT_TX;
}

static enum vn_task_state
wait_for_trial(struct sender *sender)
{
	if (sender->pktgen->receivers_stop)
		return VN_DONE;
	sender->task.wake_at = sender->has_bell ? VN_NEVER : vn_now() + START_CHECK;
	return sender->has_bell ? VN_WAIT_FD : VN_WAIT_TIME;
}

static enum vn_task_state
send_frames(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	uint16_t sent;

	if (unlikely(!sender->armed))
		return wait_for_trial(sender);
	if (unlikely(vn_stopping(task->rt))) {
		sender->pktgen->interrupted = true;
		return finish(sender);
	}
	if (likely(sender->outbox.count == 0)) {
		/* Reading the clock costs as much as building six frames. */
		if (sender->needs_clock || sender->polls++ % POLLS_PER_CLOCK == 0)
			sender->now = vn_now();

		const uint64_t next = sender->refill(sender, sender->now);

		if (next == SOURCE_ENDED)
			return finish(sender);
		if (next != SOURCE_FILLED) {
			sender->polls = 0;
			task->wake_at = next == SOURCE_STARVED ? sender->end : next;
			return next == SOURCE_STARVED ? VN_WAIT_FD : VN_WAIT_TIME;
		}
	}
	sent = vn_send_in_turn(task, &sender->outbox);
	if (unlikely(sent == 0))
		return wait_for_room(sender);
	if (sender->credit)
		vn_count(sender->credit, sent);
	if (unlikely(sender->blocked_since)) {
		sender->blocked += vn_now() - sender->blocked_since;
		sender->blocked_since = 0;
	}
	return VN_BUSY;
}

struct sender *
sender_new(struct pktgen *pktgen, size_t size, struct vn_queue *txq,
	   uint64_t (*refill)(struct sender *sender, uint64_t now))
{
	struct sender *sender = vn_task_new(pktgen->rt, size, pktgen->sender_count, send_frames);

	if (!sender)
		return NULL;
	sender->task.txq = txq;
	sender->pktgen = pktgen;
	sender->refill = refill;
	return pktgen->senders[pktgen->sender_count++] = sender;
}

void
sender_arm(struct sender *sender, uint64_t start, uint64_t end)
{
	sender->start = start;
	sender->end = end;
	sender->slipped = sender->late = sender->blocked = sender->blocked_since = sender->polls =
		0;
	sender->paced = false;
	sender->armed = true;
	if (sender->has_bell)
		eventfd_write(sender->task.fd, 1);
}
