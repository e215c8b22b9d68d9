/* SPDX-License-Identifier: BSD-3-Clause */

#include "bond.h"

#include "output.h"
#include "trace/observe.h"

/* Returns the bytes that went to members. Frames that have none to take stay in the buffer. */
static __rte_always_inline uint64_t
hand_over(const struct switch_task *self, const struct vn_bond *bond, struct vn_tx_buffer *buffer,
	  bool in_place)
{
	union vn_packet *packets = (union vn_packet *)buffer->mbufs;
	const size_t buffer_size = self->sw->buffer_size;
	const unsigned int count = buffer->count;
	struct batch *batch = self->batch;
	char *const buffers = batch->buffers;
	const uint16_t only = bond->only;
	unsigned int left = 0;
	uint64_t bytes = 0;

	if (only < VN_NO_MEMBER) {
		for (unsigned int i = 0; i < count; i++)
			bytes += vn_packet_len(packets[i], in_place);
		batch_put(batch, only, buffer_at(buffers, buffer_size, only), packets, count,
			  in_place);
	}
	for (size_t i = 0; only >= VN_NO_MEMBER && i < count; i++) {
		const union vn_packet packet = packets[i];
		const size_t id = vn_bond_choose(bond, packet, in_place);

		if (unlikely(id == VN_NO_MEMBER)) {
			packets[left++] = packet;
			continue;
		}
		bytes += vn_packet_len(packet, in_place);
		batch_put(batch, id, buffer_at(buffers, buffer_size, id), &packet, 1, in_place);
	}
	buffer->count = left;
	return bytes;
}

void
bond_spread(struct switch_task *self, const struct output *output, struct vn_tx_buffer *buffer,
	    bool in_place)
{
	const unsigned int count = buffer->count;
	struct vn_queue *txq = output->txq;

	if (unlikely(self->batch->noted) && output->bond->only != VN_NO_MEMBER)
		observe_sent(txq, buffer->mbufs, count);
	vn_count(&txq->counters[VN_TX_BYTES],
		 in_place ? hand_over(self, output->bond, buffer, true)
			  : hand_over(self, output->bond, buffer, false));
	vn_count(&txq->counters[VN_TX_PACKETS], count - buffer->count);
	if (unlikely(buffer->count > 0))
		vn_drop_packets(txq, vn_tx_link_down, (union vn_packet *)buffer->mbufs,
				buffer->count, in_place);
}

void
bond_announce(const struct vswitch *sw, struct vn_bond *bond)
{
	const unsigned int id = bond->port->id;
	const struct port_set *barred = sw->members[id]->rules->barred;
	struct fdb_slot slot;

	for (size_t cursor = 0; barred && (slot = fdb_next(&sw->fdb, &cursor)).entry;) {
		const uint16_t vlan = fdb_vlan(slot.entry);
		const bool untagged = set_has(&sw->vlans[vlan][false], id);
		uint8_t mac[RTE_ETHER_ADDR_LEN];

		if (fdb_port(slot.entry) == id || set_has(barred, fdb_port(slot.entry)) ||
		    !(untagged || set_has(&sw->vlans[vlan][true], id)))
			continue;
		fdb_mac(fdb_key_of(&sw->fdb, slot), mac);
		vn_bond_announce(bond, mac, untagged ? 0 : vlan);
	}
}
