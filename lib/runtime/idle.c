/* SPDX-License-Identifier: BSD-3-Clause */
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime.h"
#include "vecring/pmd/rte_pmd_vecring.h"

#define SPIN_TIME (5 * VN_US)
#define AWAKE_TIME (50 * VN_US) /* about what going to sleep and waking again costs */
#define LONGEST_NAP (2 * VN_MS)
#define LONGEST_SLEEP VN_SECOND

/* A NIC's queues share one mask register, and its driver does not lock it. */
static pthread_mutex_t interrupt_lock = PTHREAD_MUTEX_INITIALIZER;

static bool
watch(const struct vn_worker *worker, int fd, struct rte_epoll_event *event)
{
	event->epdata.event = EPOLLIN | EPOLLET;
	return fd >= 0 && rte_epoll_ctl(worker->epoll, EPOLL_CTL_ADD, fd, event) == 0;
}

static void
watch_queue(const struct vn_worker *worker, struct vn_queue *queue)
{
	if (!queue || queue->can_wake)
		return;
	if (queue->interrupts)
		queue->can_wake =
			rte_eth_dev_rx_intr_ctl_q(queue->port_id, queue->id, worker->epoll,
						  RTE_INTR_EVENT_ADD, NULL) == 0;
	else
		queue->can_wake = watch(worker, queue->fd, &queue->event);
}

void
vn_idle_watch(const struct vn_worker *worker, struct vn_task *task)
{
	if (worker->epoll < 0)
		return;
	task->fd_can_wake = watch(worker, task->fd, &task->fd_event);
	watch_queue(worker, task->rxq);
	watch_queue(worker, task->txq);
}

/* Only its receive queue: tasks share transmit queues, and those that come and go have no more. */
void
vn_idle_unwatch(const struct vn_worker *worker, struct vn_task *task)
{
	struct vn_queue *rxq = task->rxq;

	if (!rxq || !rxq->can_wake)
		return;
	rxq->can_wake = false;
	if (rxq->interrupts)
		rte_eth_dev_rx_intr_ctl_q(rxq->port_id, rxq->id, worker->epoll, RTE_INTR_EVENT_DEL,
					  NULL);
	else
		rte_epoll_ctl(worker->epoll, EPOLL_CTL_DEL, rxq->fd, &rxq->event);
}

void
vn_idle_init(struct vn_worker *worker)
{
	/* Whatever cannot be watched, even for want of this descriptor, is polled between naps. */
	if (worker->epoll < 0)
		return;
	prctl(PR_SET_TIMERSLACK, 1000UL);
	watch(worker, worker->rt->stop_fd, &worker->stop_event);
	watch(worker, worker->bell, &worker->bell_event);
	for (struct vn_task *task = worker->tasks; task; task = task->next)
		vn_idle_watch(worker, task);
}

void
vn_idle_fini(struct vn_worker *worker)
{
	if (worker->epoll < 0)
		return;
	for (struct vn_task *task = worker->tasks; task; task = task->next)
		vn_idle_unwatch(worker, task);
	close(worker->epoll);
	worker->epoll = -1;
}

static void
switch_interrupt(const struct vn_queue *rxq, int (*operation)(uint16_t port, uint16_t queue))
{
	bool shared = rxq->port->kind != VN_PORT_VECRING;

	if (!rxq->interrupts || !rxq->can_wake)
		return;
	if (shared)
		pthread_mutex_lock(&interrupt_lock);
	operation(rxq->port_id, rxq->id);
	if (shared)
		pthread_mutex_unlock(&interrupt_lock);
}

static void
arm(const struct vn_worker *worker)
{
	for (const struct vn_task *task = worker->tasks; task; task = task->next) {
		if (task->state == VN_WAIT_RX)
			switch_interrupt(task->rxq, rte_eth_dev_rx_intr_enable);
		else if (task->state == VN_WAIT_TX && task->txq->can_wake)
			rte_pmd_vecring_tx_arm(task->txq->port_id, task->txq->id);
	}
}

void
vn_idle_disarm(struct vn_worker *worker)
{
	worker->armed = false;
	for (const struct vn_task *task = worker->tasks; task; task = task->next)
		if (task->rxq)
			switch_interrupt(task->rxq, rte_eth_dev_rx_intr_disable);
}

/*
 * How long the worker may sleep.
 * Naps grow with the idle time, to keep their delay in proportion.
 */
static uint64_t
time_to_spare(const struct vn_worker *worker, uint64_t now)
{
	uint64_t nap = RTE_MIN((now - worker->idle_since) / 4, (uint64_t)LONGEST_NAP);
	uint64_t spare = vn_stopping(worker->rt) || worker->epoll < 0 ? nap : LONGEST_SLEEP;

	for (const struct vn_task *task = worker->tasks; task; task = task->next) {
		if (task->state == VN_DONE)
			continue;
		if ((task->state == VN_WAIT_RX && !task->rxq->can_wake) ||
		    (task->state == VN_WAIT_TX && !task->txq->can_wake) ||
		    (task->state == VN_WAIT_FD && !task->fd_can_wake))
			spare = RTE_MIN(spare, nap);
		/* Waking takes a while, so be early and poll through the rest. */
		if (task->wake_at < now + AWAKE_TIME)
			return 0;
		spare = RTE_MIN(spare, task->wake_at - now - AWAKE_TIME);
	}
	return spare;
}

static void
sleep_for(const struct vn_worker *worker, uint64_t time)
{
	struct pollfd set = {.fd = worker->epoll, .events = POLLIN};
	const struct timespec timeout = vn_timespec(time);
	struct rte_epoll_event events[64];

	/* epoll's own time-out counts in milliseconds. */
	if (ppoll(&set, 1, &timeout, NULL) > 0)
		rte_epoll_wait(worker->epoll, events, RTE_DIM(events), 0);
}

void
vn_idle(struct vn_worker *worker)
{
	const bool busy_poll = worker->rt->settings.busy_poll;
	uint64_t now = vn_now(), spare = 0;

	if (worker->idle_since == 0)
		atomic_store_explicit(&worker->idle_since, now, memory_order_relaxed);
	if (now - worker->idle_since < SPIN_TIME || (busy_poll && !worker->shares_cpu)) {
		rte_pause();
		return;
	}
	if (!busy_poll && now - worker->idle_since >= AWAKE_TIME)
		spare = time_to_spare(worker, now);

	if (spare == 0) {
		/* On a shared CPU this lets the peer fill or empty a whole ring in one turn. */
		sched_yield();
	} else if (!worker->armed) {
		/* A frame may have come just before this, so the tasks are polled once more. */
		arm(worker);
		worker->armed = true;
	} else {
		sleep_for(worker, spare);
		vn_idle_disarm(worker);
	}
}
