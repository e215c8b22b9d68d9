/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stopping and starting a device under a running program: for a NIC that changes its MTU only while
 * stopped, and for one that asks to be reset, as a virtual function does after its host has been.
 */
#include "ethdev.h"
#include "sched/worker.h"

#define RESET_RETRY VN_SECOND

/* The queues then give and take nothing. Stopping closes the descriptors of their interrupts. */
static void
set_paused(struct vn_port *port, bool paused)
{
	for (unsigned int i = 0; i < port->queues; i++)
		vn_ethdev(port)->queues[i].paused = paused;
	for (unsigned int i = 0; i < port->rx_queues; i++)
		if (port->rxq[i].waker.task)
			vn_task_watch_input(port->rxq[i].waker.task, !paused);
	vn_workers_call(NULL, NULL);
}

static int
start_again(struct vn_port *port, uint32_t mtu)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const int ret = vn_ethdev_configure(port, ethdev->conf.intr_conf.rxq)
				?: vn_ethdev_tell_mtu(port, mtu) ?: vn_ethdev_start_device(port);

	if (ret < 0)
		return ret;
	vn_ethdev_restore_filters(port);
	vn_ethdev_carry_counters(port);
	return 0;
}

static void
explain_refusal(const struct vn_port *port, uint32_t mtu, int error)
{
	if (error == -EINVAL && vn_ethdev(port)->driver->virtual_function)
		vn_log(VN_HOST_REFUSED_MTU, port->title, mtu);
}

static int
restart_for_mtu(struct vn_port *port, uint32_t mtu)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	int ret;

	vn_log("%s takes a new MTU only while it is stopped: restarting it", port->title);
	port->carrier = false;
	vn_ethdev_stop(port);
	ret = start_again(port, mtu);
	if (ret < 0 && start_again(port, port->mtu) < 0)
		ethdev->needs_reset = true;
	return ret;
}

int
vn_ethdev_set_mtu(struct vn_port *port, uint32_t mtu)
{
	const struct vn_ethdev *ethdev = vn_ethdev(port);
	int ret;

	if (ethdev->driver->software)
		return rte_eth_dev_set_mtu(ethdev->id, mtu);
	if (!ethdev->running || vn_workers_probe() >= 0)
		return -EBUSY;
	/* vmxnet3 restarts itself, whatever the workers are doing. */
	set_paused(port, true);
	ret = vn_ethdev_tell_mtu(port, mtu);
	if (ret == -EBUSY)
		ret = restart_for_mtu(port, mtu);
	else if (ret < 0) /* the request itself may have made a host stop its virtual function */
		vn_ethdev_tell_mtu(port, port->mtu);
	set_paused(port, !ethdev->running);
	explain_refusal(port, mtu, ret);
	return ret;
}

int
vn_ethdev_note_reset(uint16_t id __rte_unused, enum rte_eth_event_type event __rte_unused,
		     void *ethdev, void *result __rte_unused)
{
	((struct vn_ethdev *)ethdev)->needs_reset = true;
	return 0;
}

static int
reset(struct vn_port *port)
{
	int ret;

	set_paused(port, true);
	vn_ethdev_stop(port);
	ret = rte_eth_dev_reset(vn_ethdev(port)->id);
	if (ret == 0 || ret == -ENOTSUP)
		ret = start_again(port, port->mtu);
	set_paused(port, ret < 0);
	return ret;
}

static void
recover(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	/* With its host down, each try would hold up the control thread for seconds. */
	const bool worth_trying =
		!ethdev->driver->virtual_function || vn_ethdev_link(port).link_status;
	int ret;

	if (!worth_trying || vn_now() < ethdev->retry_at || vn_workers_probe() >= 0)
		return;
	ethdev->needs_reset = false;
	ret = reset(port);
	if (ret == 0) {
		vn_log("%s asked to be reset, and is running again", port->title);
	} else if (ethdev->retry_at == 0) {
		vn_log("%s asked to be reset, and does not start: %s; trying each second",
		       port->title, rte_strerror(-ret));
		explain_refusal(port, port->mtu, ret);
	}
	ethdev->retry_at = ret < 0 ? vn_now() + RESET_RETRY : 0;
	if (ret < 0)
		ethdev->needs_reset = true;
}

void
vn_ethdev_poll(struct vn_port *port)
{
	if (unlikely(vn_ethdev(port)->needs_reset))
		recover(port);
	vn_ethdev_poll_carrier(port);
	vn_ethdev_poll_counters(port);
}
