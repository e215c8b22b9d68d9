/* SPDX-License-Identifier: BSD-3-Clause */
#include "kni.h"

/* Where a port has several interfaces, the first that is up gets its frames. */
static struct vn_kni *
choose_interface(const struct vn_port *port)
{
	for (const struct vn_bridge *bridge = port->bridge; bridge; bridge = bridge->next)
		if (vn_kni_is_up(bridge->kni))
			return bridge->kni;
	return port->bridge->kni;
}

static enum vn_task_state
receive(struct vn_task *task)
{
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	const uint16_t count = vn_receive(task->rxq, mbufs, task->rt->settings.burst);

	if (count == 0)
		return vn_nothing_received(task->rxq);
	vn_kni_send(choose_interface(task->rxq->port), task->rxq->id, mbufs, count);
	return VN_BUSY;
}

int
receiver_add(struct vn_runtime *rt, struct vn_queue *rxq, unsigned int slot)
{
	struct vn_task *task = vn_task_new(rt, sizeof(*task), slot, receive);

	if (!task)
		return -ENOMEM;
	task->rxq = rxq;
	return 0;
}
