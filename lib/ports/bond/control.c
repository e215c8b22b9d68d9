/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The control thread's frames. The worker that has a member's first queue sends them between two
 * rounds, and waits briefly for room, so a saturated member cannot keep them out.
 */
#include <net/if_arp.h>

#include <rte_arp.h>

#include "bond.h"
#include "sched/worker.h"

#define LONGEST_WAIT VN_MS
#define STUCK_RETRY (5 * VN_SECOND) /* finding a stuck worker holds up commands for a second */
#define ANNOUNCEMENT_BURST 64
#define ANNOUNCEMENT_LEN 60

static struct {
	struct vn_tx_buffer buffer;
	struct vn_queue *txq;
} outgoing;

static void
send_on_worker(void *context __rte_unused, unsigned int worker __rte_unused)
{
	const uint64_t deadline = vn_now() + LONGEST_WAIT;

	do
		vn_tx_buffer_send(&outgoing.buffer, outgoing.txq);
	while (outgoing.buffer.count > 0 && outgoing.txq->port->carrier && vn_now() < deadline);
}

static unsigned int
worker_of(const struct vn_bond_member *member)
{
	const struct vn_task *sender = member->bond->port->txq->waker.task;

	return vn_port_policy.switching ? member->port->id % rte_lcore_count()
	       : sender                 ? sender->worker
					: 0;
}

/* Returns how many have gone. The others are freed. */
static unsigned int
flush(const struct vn_bond_member *member)
{
	struct vn_bond *bond = member->bond;

	vn_tx_buffer_filled(&outgoing.buffer, outgoing.buffer.count);
	outgoing.txq = member->port->txq;
	if (outgoing.buffer.count > 0 && vn_now() >= bond->quiet_until) {
		if (vn_workers_probe() < 0)
			vn_worker_call(worker_of(member), send_on_worker, NULL);
		else
			bond->quiet_until = vn_now() + STUCK_RETRY;
	}
	vn_tx_buffer_discard(&outgoing.buffer);
	return outgoing.buffer.first;
}

static void
add_frame(const struct vn_bond *bond, const void *frame, uint16_t len)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(bond->port->pool);

	if (!mbuf)
		return;
	memcpy(rte_pktmbuf_append(mbuf, len), frame, len);
	outgoing.buffer.mbufs[outgoing.buffer.count++] = mbuf;
}

bool
vn_bond_send_slow(struct vn_bond_member *member, const uint8_t frame[VN_LACPDU_LEN])
{
	add_frame(member->bond, frame, VN_LACPDU_LEN);
	if (flush(member) == 0)
		return false;
	member->bond->counters[VN_BOND_LACP_SENT]++;
	return true;
}

void
vn_bond_flush_announcements(struct vn_bond *bond)
{
	bond->counters[VN_BOND_ANNOUNCED] += flush(&bond->members[__builtin_ctz(bond->in_use)]);
}

/* A RARP request, as hypervisors send: switches learn from it, and hosts ignore it. */
void
vn_bond_announce(struct vn_bond *bond, const uint8_t mac[6], uint16_t vlan)
{
	struct rte_arp_hdr rarp = {htons(ARPHRD_ETHER),    htons(ETH_P_IP),       ETH_ALEN,
				   sizeof(struct in_addr), htons(ARPOP_RREQUEST), {.arp_sip = 0}};
	uint8_t frame[ANNOUNCEMENT_LEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff},
		*type = frame + 2L * ETH_ALEN;

	memcpy(frame + ETH_ALEN, mac, ETH_ALEN);
	memcpy(&rarp.arp_data.arp_sha, mac, ETH_ALEN);
	memcpy(&rarp.arp_data.arp_tha, mac, ETH_ALEN);
	if (vlan) {
		vn_put32(type, (uint32_t)ETH_P_8021Q << 16 | vlan);
		type += RTE_VLAN_HLEN;
	}
	vn_put16(type, ETH_P_RARP);
	memcpy(type + 2, &rarp, sizeof(rarp));
	add_frame(bond, frame, sizeof(frame));
	if (outgoing.buffer.count == ANNOUNCEMENT_BURST)
		vn_bond_flush_announcements(bond);
}
