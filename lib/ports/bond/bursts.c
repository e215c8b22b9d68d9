/* SPDX-License-Identifier: BSD-3-Clause */

#include "bond.h"
#include "port/in_place.h"

VN_DROP_REASON(vn_bond_inactive, "bond_inactive");

static __rte_always_inline const uint8_t *
head_of(union vn_packet packet, bool in_place)
{
	return in_place ? packet.frame->head : rte_pktmbuf_mtod(packet.mbuf, const uint8_t *);
}

static __rte_always_inline bool
has_slow_frames(const union vn_packet *packets, unsigned int count, bool in_place)
{
	bool any = false;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < count; i++)
		any |= vn_get16(head_of(packets[i], in_place) + ETH_HLEN - 2) == ETH_P_SLOW;
	return any;
}

/* Returns whether the frame is LACP's. The control thread reads only the latest of each kind. */
static bool
post(struct vn_bond_member *member, union vn_packet packet, bool in_place)
{
	const uint8_t *head = head_of(packet, in_place);
	const uint8_t subtype = head[VN_SLOW_SUBTYPE];

	if (vn_get16(head + ETH_HLEN - 2) != ETH_P_SLOW ||
	    (subtype != VN_SLOW_LACP && subtype != VN_SLOW_MARKER) ||
	    (in_place ? packet.frame->len : packet.mbuf->data_len) < VN_LACPDU_LEN)
		return false;
	pthread_mutex_lock(&member->lock);
	memcpy(member->inbox[subtype - 1], in_place ? packet.frame->data : head, VN_LACPDU_LEN);
	pthread_mutex_unlock(&member->lock);
	member->bond->counters[VN_BOND_LACP_RECEIVED]++;
	if (!in_place)
		rte_pktmbuf_free(packet.mbuf);
	return true;
}

unsigned int
vn_bond_receive(struct vn_bond_member *member, struct vn_queue *rxq, union vn_packet *packets,
		unsigned int count, bool in_place)
{
	const bool lacp = member->bond->speaks_lacp, collecting = member->collecting;
	unsigned int kept = 0;

	if (likely(collecting && !(lacp && (in_place ? has_slow_frames(packets, count, true)
						     : has_slow_frames(packets, count, false)))))
		return count;
	for (unsigned int i = 0; i < count; i++) {
		if (lacp && post(member, packets[i], in_place))
			continue;
		if (!collecting)
			vn_drop_packets(rxq, vn_bond_inactive, &packets[i], 1, in_place);
		else if (in_place)
			*packets[kept++].frame = *packets[i].frame;
		else
			packets[kept++] = packets[i];
	}
	return kept;
}

void
vn_bond_split(struct vn_bond_split *split, const struct vn_bond *bond,
	      struct rte_mbuf *const *mbufs, unsigned int count)
{
	const uint16_t only = bond->only;

	split->count = count;
	for (unsigned int i = 0; i < count; i++) {
		split->mbufs[i] = mbufs[i];
		split->members[i] =
			only != VN_MANY_MEMBERS
				? only
				: vn_bond_choose(bond, (union vn_packet){.mbuf = mbufs[i]}, false);
	}
}

uint16_t
vn_bond_split_next(struct vn_bond_split *split, struct vn_tx_buffer *buffer)
{
	const uint16_t member = split->members[0];
	unsigned int taken = 0, left = 0;

	/* With no branch, since flows come in no order. */
	for (unsigned int i = 0; i < split->count; i++) {
		const bool chosen = split->members[i] == member;

		buffer->mbufs[taken] = split->mbufs[left] = split->mbufs[i];
		split->members[left] = split->members[i];
		taken += chosen;
		left += !chosen;
	}
	split->count = left;
	vn_tx_buffer_filled(buffer, taken);
	return member;
}

uint16_t
vn_bond_send(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_queue *txq = context;
	struct rte_mbuf *refused[VN_MAX_BURST];
	struct vn_bond_split split;
	struct vn_tx_buffer buffer;
	uint16_t left = 0;

	for (vn_bond_split(&split, txq->port->device, mbufs, count); split.count > 0;) {
		const uint16_t member = vn_bond_split_next(&split, &buffer);

		if (member != VN_NO_MEMBER)
			vn_tx_buffer_send(&buffer, &vn_ports[member]->txq[txq->id]);
		memcpy(refused + left, buffer.mbufs + buffer.first, buffer.count * sizeof(void *));
		left += buffer.count;
	}
	memcpy(mbufs + count - left, refused, left * sizeof(void *));
	return count - left;
}
