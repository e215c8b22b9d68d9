/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One task for each transmit queue. Of n senders, sender i takes frames i, i + n, i + 2n and so
 * on, so that the count and the rate do not depend on n. A full port is waited for, never skipped.
 * The last sender to finish stays on for frames that are still on their way back.
 */
#include "common/mbuf.h"
#include "pktgen.h"

/* A sender further behind than this moves its schedule, in place of making it up in one burst. */
#define MAX_LAG (50 * VN_MS)
#define LINK_CHECK (100 * VN_MS)
#define LINGER_QUIET (200 * VN_MS)
#define LINGER_LIMIT (2 * VN_SECOND)

struct sender {
	struct vn_task task;
	struct pktgen *pktgen;
	unsigned int index, stride;

	struct frame frame; /* the next one */
	uint64_t left;      /* frames still to build, that one included */
	struct pacer pacer;
	double time_scale; /* of recorded times */
	bool paced;
	uint64_t origin, end;
	uint64_t link_seen;

	uint64_t received, received_at;
	struct vn_outbox outbox;
};

static enum vn_task_state
linger(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	struct vn_runtime *rt = task->rt;
	uint64_t received = receiver_total(rt), now = vn_now();

	if (received != sender->received) {
		sender->received = received;
		sender->received_at = now;
	}
	if (vn_stopping(rt) || received >= vn_port_counter(&rt->ports[0], VN_TX_PACKETS) ||
	    now - sender->received_at >= LINGER_QUIET || now - rt->ended >= LINGER_LIMIT) {
		vn_stop(rt);
		return VN_DONE;
	}
	task->wake_at = now + 5 * VN_MS;
	return VN_WAIT_TIME;
}

static enum vn_task_state
finish(struct sender *sender, uint64_t now)
{
	struct pktgen *pktgen = sender->pktgen;
	uint64_t lost = sender->origin - sender->task.rt->started;

	/* These were never offered as sent, so they are not a loss. */
	vn_outbox_discard(&sender->outbox);
	if (lost > pktgen->time_lost)
		pktgen->time_lost = lost;
	if (--pktgen->senders_left > 0)
		return VN_DONE;
	sender->task.rt->ended = sender->received_at = now;
	sender->task.poll = linger;
	return VN_BUSY;
}

static uint64_t
due(const struct sender *sender)
{
	/* A damaged stamp can be centuries off. */
	double recorded = RTE_MIN((double)sender->frame.time * sender->time_scale, 0x1p62);

	return sender->origin + pacer_due(&sender->pacer) + (uint64_t)recorded;
}

static void
advance(struct sender *sender)
{
	pacer_add(&sender->pacer, sender->stride, sender->frame.len);
	if (--sender->left > 0 && sender->pktgen->pcap &&
	    !replay_next(&sender->pktgen->replay, sender->task.txq, &sender->frame))
		sender->left = 0;
}

/* Each frame gets a fresh mbuf, since a NIC may hold a sent one for any length of time. */
static void
build_burst(struct sender *sender, uint64_t due_by)
{
	unsigned int room = RTE_MIN(sender->task.rt->settings.burst, sender->left), count = 0;
	struct rte_mbuf **mbufs = sender->outbox.mbufs;

	if (rte_pktmbuf_alloc_bulk(sender->task.txq->port->pool, mbufs, room) < 0)
		return;
	while (count < room && sender->left > 0 && (!sender->paced || due(sender) <= due_by) &&
	       vn_mbuf_fill(mbufs[count], sender->frame.data, sender->frame.len)) {
		count++;
		advance(sender);
	}
	rte_pktmbuf_free_bulk(mbufs + count, room - count);
	vn_outbox_filled(&sender->outbox, count);
}

static enum vn_task_state
wait_for_room(struct sender *sender, uint64_t now)
{
	struct pktgen *pktgen = sender->pktgen;

	if (sender->task.txq->port->link_up || sender->link_seen == 0) {
		sender->link_seen = now;
	} else if (pktgen->link_wait && now - sender->link_seen >= pktgen->link_wait) {
		pktgen->link_lost = true;
		return finish(sender, now);
	}
	sender->task.wake_at = RTE_MIN(now + LINK_CHECK, sender->end);
	return VN_WAIT_TX;
}

static enum vn_task_state
send_frames(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	uint64_t now = vn_now();

	if (unlikely(vn_stopping(task->rt)))
		return finish(sender, now);
	if (likely(sender->outbox.count == 0)) {
		uint64_t next = sender->paced ? due(sender) : now;

		if (sender->left == 0)
			return finish(sender, now);
		if (now > next + MAX_LAG) {
			sender->origin += now - MAX_LAG - next;
			next = now - MAX_LAG;
		}
		/* The end is judged by the schedule, so that a late wake-up costs no frames. */
		if (RTE_MIN(next, now) >= sender->end)
			return finish(sender, now);
		task->wake_at = RTE_MIN(next, sender->end);
		if (next > now)
			return VN_WAIT_TIME;
		build_burst(sender, RTE_MIN(now, sender->end - 1));
	}
	if (likely(vn_outbox_send(&sender->outbox, task->txq) > 0)) {
		sender->link_seen = 0;
		return VN_BUSY;
	}
	return now >= sender->end ? finish(sender, now) : wait_for_room(sender, now);
}

/* The rate and the start time are known only now, with the link up. */
static enum vn_task_state
start(struct vn_task *task)
{
	struct sender *sender = container_of(task, struct sender, task);
	struct pktgen *pktgen = sender->pktgen;

	sender->origin = task->rt->started;
	sender->end = pktgen->duration ? sender->origin + pktgen->duration : VN_NEVER;
	sender->frame = pktgen->udp;
	if (pktgen->pcap && sender->left > 0 &&
	    !replay_next(&pktgen->replay, task->txq, &sender->frame))
		sender->left = 0;

	if (pktgen->rate.unit != RATE_UNLIMITED) {
		sender->paced = true;
		sender->pacer = pacer_make(pktgen->rate);
		pacer_add(&sender->pacer, sender->index, sender->frame.len);
	} else if (pktgen->pcap && pktgen->speed != SPEED_MAX) {
		sender->paced = true;
		sender->time_scale = pktgen->speed > 0 ? 1 / pktgen->speed : 1;
	}
	task->poll = send_frames;
	return VN_BUSY;
}

int
sender_plan(struct vn_runtime *rt, struct pktgen *pktgen)
{
	/* A replay keeps its order by using one queue. */
	const unsigned int count = pktgen->pcap ? 1 : rt->settings.queues;

	for (unsigned int i = 0; i < count; i++) {
		struct sender *sender = vn_task_new(rt, sizeof(*sender), i, start);

		if (!sender)
			return -ENOMEM;
		sender->task.txq = &rt->ports[0].txq[i];
		sender->pktgen = pktgen;
		sender->index = i;
		sender->stride = count;
		sender->left = pktgen->count / count + (i < pktgen->count % count);
	}
	pktgen->senders_left = count;
	return 0;
}
