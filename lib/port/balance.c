/* SPDX-License-Identifier: BSD-3-Clause */
#include "balance.h"

#include "port.h"
#include "sched/stop.h"
#include "sched/timer.h"
#include "sched/worker.h"

#define PERIOD (500 * VN_MS)
#define MOST_MOVES 16
#define RETRY (2 * VN_SECOND)
#define STUCK_RETRY (30 * VN_SECOND) /* finding a stuck worker holds up commands for a second */

/* Work is counted in frames. Copying this many bytes costs about as much as one. */
#define FRAME_BYTES 256
#define LEAST_GAP 5000 /* in a period */

#define FOREACH_RXQ(rxq)                                                                           \
	VN_FOREACH_PORT (port)                                                                     \
		for (struct vn_queue *rxq = port->rxq; rxq < port->rxq + port->rx_queues; rxq++)

static void
weigh(uint64_t *loads)
{
	FOREACH_RXQ (rxq) {
		const uint64_t total =
			rxq->counters[VN_RX_PACKETS] + rxq->counters[VN_RX_BYTES] / FRAME_BYTES;

		rxq->work.recent = total - rxq->work.total;
		rxq->work.total = total;
		if (rxq->waker.task)
			loads[rxq->waker.task->worker] += rxq->work.recent;
	}
}

/* The worker's queue that best closes a gap to another, or NULL if none would do much. */
static struct vn_queue *
choose(unsigned int worker, uint64_t gap, uint64_t now)
{
	struct vn_queue *best = NULL;
	uint64_t least_left = gap - gap / 256;

	FOREACH_RXQ (rxq) {
		const struct vn_task *task = rxq->waker.task;
		const uint64_t work = rxq->work.recent;
		const uint64_t left = labs((int64_t)(gap - 2 * work));

		/* A queue that is nearly the whole gap would only take it along. */
		if (task && task->worker == worker && task->may_move &&
		    now >= rxq->work.next_move && work <= gap - gap / 4 && left < least_left) {
			best = rxq;
			least_left = left;
		}
	}
	return best;
}

static void
balance(struct vn_timer *timer)
{
	const uint64_t now = vn_now();
	uint64_t loads[RTE_MAX_LCORE] = {0};

	timer->period = PERIOD;
	weigh(loads);
	for (unsigned int moves = 0; moves < MOST_MOVES && !vn_stopping(); moves++) {
		unsigned int busiest = 0, idlest = 0;

		for (unsigned int slot = 1; slot < rte_lcore_count(); slot++) {
			busiest = loads[slot] > loads[busiest] ? slot : busiest;
			idlest = loads[slot] < loads[idlest] ? slot : idlest;
		}

		const uint64_t gap = loads[busiest] - loads[idlest];
		struct vn_queue *rxq = gap >= LEAST_GAP && gap > loads[busiest] / 4
					       ? choose(busiest, gap, now)
					       : NULL;

		if (!rxq)
			return;
		if (moves == 0 && vn_workers_probe() >= 0) {
			timer->period = STUCK_RETRY;
			return;
		}
		rxq->work.next_move = now + RETRY;
		if (vn_task_move(rxq->waker.task, idlest)) {
			loads[busiest] -= rxq->work.recent;
			loads[idlest] += rxq->work.recent;
		}
	}
}

void
vn_balance_start(void)
{
	static struct vn_timer timer = {.run = balance, .period = PERIOD, .fd = -1};

	if (rte_lcore_count() > 1)
		vn_timer_add(&timer);
}
