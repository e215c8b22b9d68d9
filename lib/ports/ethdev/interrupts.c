/* SPDX-License-Identifier: BSD-3-Clause */

/* Waking a worker with an ethdev's receive interrupts. */
#include <pthread.h>
#include <sys/epoll.h>

#include "ethdev.h"

/* A NIC's queues share one mask register, and its driver does not lock it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool
vn_ethdev_watch(struct vn_waker *waker, int epoll, bool on)
{
	const struct vn_queue *rxq = vn_waker_queue(waker);

	return rte_eth_dev_rx_intr_ctl_q(vn_ethdev(rxq->port)->id, rxq->id, epoll,
					 on ? RTE_INTR_EVENT_ADD : RTE_INTR_EVENT_DEL, waker) == 0;
}

static void
switch_interrupt(const struct vn_waker *waker, int (*operation)(uint16_t port, uint16_t queue))
{
	const struct vn_queue *rxq = vn_waker_queue(waker);

	pthread_mutex_lock(&lock);
	operation(vn_ethdev(rxq->port)->id, rxq->id);
	pthread_mutex_unlock(&lock);
}

static void
enable(struct vn_waker *waker)
{
	switch_interrupt(waker, rte_eth_dev_rx_intr_enable);
}

static void
disable(struct vn_waker *waker)
{
	switch_interrupt(waker, rte_eth_dev_rx_intr_disable);
}

bool
vn_ethdev_wants_interrupts(const struct vn_port *port)
{
	const enum vn_interrupts kind = vn_ethdev(port)->driver->interrupts;

	return !vn_port_policy.busy_poll && kind != VN_NO_INTERRUPTS &&
	       (kind == VN_SELF_MASKING_INTERRUPTS || !vn_ethdev_spreads(port));
}

void
vn_ethdev_bind_wakers(struct vn_port *port)
{
	static const struct vn_waker_ops switched = {
		.watch = vn_ethdev_watch, .arm = enable, .disarm = disable};
	static const struct vn_waker_ops self_masking = {.watch = vn_ethdev_watch, .arm = enable};
	const struct vn_ethdev *ethdev = vn_ethdev(port);

	for (unsigned int i = 0; ethdev->conf.intr_conf.rxq && i < port->rx_queues; i++)
		if (ethdev->driver->interrupts == VN_SELF_MASKING_INTERRUPTS)
			port->rxq[i].waker.ops = &self_masking;
		else if (rte_eth_dev_rx_intr_disable(ethdev->id, i) == 0)
			port->rxq[i].waker.ops = &switched;
}
