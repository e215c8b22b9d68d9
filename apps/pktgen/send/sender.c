/* SPDX-License-Identifier: BSD-3-Clause */
#include "sender.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "sched/stop.h"

#define CARRIER_CHECK (100 * VN_MS)
#define START_CHECK (500 * VN_US)
#define ROOM_CHECK (100 * VN_US)
#define POLLS_PER_CLOCK 16

static enum vn_task_state
finish(struct sender *sender)
{
	/* These were never counted as sent, so they are not a loss. */
	vn_tx_buffer_discard(&sender->buffer);
	sender->finished_at = vn_now();
	sender->stuck = sender->blocked_since ? sender->finished_at - sender->blocked_since : 0;
	sender->blocked += sender->stuck;
	if (sender->paced)
		sender->late += sender->stuck;
	sender->armed = false;
	sender->all->left--;
	eventfd_write(sender->all->bell, 1);
	return VN_BUSY;
}

static enum vn_task_state
wait_for_room(struct sender *sender)
{
	struct senders *senders = sender->all;
	const uint64_t now = sender->now = vn_now();

	if (sender->blocked_since == 0)
		sender->blocked_since = sender->carrier_seen = now;
	if (sender->txq->port->carrier)
		sender->carrier_seen = now;
	if (senders->link_wait && now - sender->carrier_seen >= senders->link_wait)
		senders->carrier_lost = true;
	if (senders->carrier_lost || now - RTE_MIN(now, sender->end) > MAX_LAG)
		return finish(sender);
	/* Only one queue can wake a task. */
	if (sender->task.output != &sender->txq->waker) {
		sender->task.wake_at = now + ROOM_CHECK;
		return VN_WAIT_TIME;
	}
	sender->task.wake_at = RTE_MIN(now + CARRIER_CHECK, RTE_MAX(sender->end, now + VN_MS));
	return VN_WAIT_TX;
}

static enum vn_task_state
wait_for_trial(struct sender *sender)
{
	if (sender->all->over)
		return VN_DONE;
	sender->task.wake_at = sender->has_bell ? VN_NEVER : vn_now() + START_CHECK;
	return sender->has_bell ? VN_WAIT_FD : VN_WAIT_TIME;
}

static enum vn_task_state
send_frames(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	uint64_t offered;
	uint16_t sent;

	if (unlikely(!sender->armed))
		return wait_for_trial(sender);
	if (unlikely(vn_stopping())) {
		sender->all->interrupted = true;
		return finish(sender);
	}
	if (likely(sender->buffer.count == 0)) {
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
	offered = sender->buffer.bytes;
	sent = vn_send_in_turn(&sender->buffer, sender->txq);
	if (unlikely(sent == 0))
		return wait_for_room(sender);
	sender->frames += sent;
	sender->bytes += offered - sender->buffer.bytes;
	if (sender->credit)
		vn_count(sender->credit, sent);
	if (unlikely(sender->blocked_since)) {
		sender->blocked += vn_now() - sender->blocked_since;
		sender->blocked_since = 0;
	}
	return VN_BUSY;
}

int
senders_init(struct senders *senders, uint64_t link_wait)
{
	senders->link_wait = link_wait;
	senders->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return senders->bell < 0 ? vn_failure("cannot make a descriptor: %m") : 0;
}

void
senders_pause(const struct senders *senders, uint64_t time)
{
	struct pollfd set[] = {{.fd = senders->bell, .events = POLLIN},
			       {.fd = vn_stop_state.fd, .events = POLLIN}};
	const struct timespec timeout = vn_timespec(time);
	eventfd_t ignored;

	if (ppoll(set, vn_stopping() ? 1 : 2, &timeout, NULL) > 0 && set[0].revents)
		eventfd_read(senders->bell, &ignored);
}

struct sender *
sender_new(struct senders *senders, size_t size, struct vn_queue *txq,
	   uint64_t (*refill)(struct sender *sender, uint64_t now))
{
	struct sender *sender = vn_task_new(size, senders->count, send_frames);

	if (!sender)
		return NULL;
	vn_task_bind(&sender->task, NULL, txq);
	sender->txq = txq;
	sender->all = senders;
	sender->refill = refill;
	return senders->sender[senders->count++] = sender;
}

void
sender_arm(struct sender *sender, uint64_t start, uint64_t end)
{
	sender->start = start;
	sender->end = end;
	sender->slipped = sender->late = sender->blocked = sender->blocked_since = sender->polls =
		0;
	sender->frames = sender->bytes = 0;
	sender->paced = false;
	sender->armed = true;
	if (sender->has_bell)
		eventfd_write(sender->task.fd, 1);
}
