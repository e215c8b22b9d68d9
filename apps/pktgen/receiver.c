/* SPDX-License-Identifier: BSD-3-Clause */
#include "pktgen.h"

struct receiver {
	struct vn_task task;
	uint64_t expected; /* on all ports together, or NO_COUNT */
};

uint64_t
receiver_total(const struct vn_runtime *rt)
{
	uint64_t frames = 0;

	VN_FOREACH_PORT (port, rt)
		frames += vn_port_counter(port, VN_RX_PACKETS);
	return frames;
}

static enum vn_task_state
receive(struct vn_task *task)
{
	const struct receiver *receiver = container_of(task, struct receiver, task);
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	uint64_t wanted = task->rt->settings.burst;
	uint16_t count;

	if (receiver->expected != NO_COUNT) {
		uint64_t received = receiver_total(task->rt);

		if (received >= receiver->expected) {
			vn_stop(task->rt);
			return VN_DONE;
		}
		wanted = RTE_MIN(wanted, receiver->expected - received);
	}
	count = vn_receive(task->rxq, mbufs, wanted);
	if (count == 0)
		return vn_nothing_received(task->rxq);
	rte_pktmbuf_free_bulk(mbufs, count);
	return VN_BUSY;
}

int
receiver_plan(struct vn_runtime *rt, struct pktgen *pktgen)
{
	const unsigned int queues = rt->settings.queues;

	for (unsigned int i = 0; i < rt->port_count * queues; i++) {
		/* After the senders' slots, so that spare workers are put to use. */
		struct receiver *receiver =
			vn_task_new(rt, sizeof(*receiver), pktgen->senders_left + i, receive);

		if (!receiver)
			return -ENOMEM;
		receiver->task.rxq = &rt->ports[i / queues].rxq[i % queues];
		receiver->expected = pktgen->rx_only ? pktgen->count : NO_COUNT;
	}
	return 0;
}
