/* SPDX-License-Identifier: BSD-3-Clause */
#include "kni.h"
#include "ports/bond/bond.h"

/* Where a port has several interfaces, the first that is up gets its frames. */
static struct vn_kni *
choose_interface(const struct vn_port *port)
{
	VN_FOREACH_NETDEV (netdev, port)
		if (vn_kni_is_up(netdev->kni))
			return netdev->kni;
	return vn_netdevs[port->id]->kni;
}

static enum vn_task_state
receive(struct vn_task *task)
{
	struct vn_queue *rxq = vn_task_rxq(task);
	struct vn_bond_member *member = vn_bond_members[rxq->port->id];
	union vn_packet packets[VN_MAX_BURST];
	struct rte_mbuf **mbufs = &packets->mbuf;
	uint16_t count = vn_receive(rxq, mbufs, vn_port_policy.burst);

	if (count == 0)
		return vn_nothing_received(rxq);
	if (member) {
		count = vn_bond_receive(member, rxq, packets, count, false);
		rxq = &member->bond->port->rxq[rxq->id];
		vn_count(&rxq->counters[VN_RX_PACKETS], count);
		vn_count(&rxq->counters[VN_RX_BYTES], vn_bytes(mbufs, count));
	}
	vn_kni_send(choose_interface(rxq->port), rxq->id, mbufs, count);
	return VN_BUSY;
}

int
receiver_add(struct vn_queue *rxq, unsigned int slot)
{
	struct vn_task *task = vn_task_new(sizeof(*task), slot, receive);

	if (!task)
		return -VN_FAILED;
	vn_task_bind(task, rxq, NULL);
	return 0;
}
