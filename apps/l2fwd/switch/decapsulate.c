/* SPDX-License-Identifier: BSD-3-Clause */

#include "packet/unfinished.h"
#include "trace/observe.h"
#include "tunnel.h"

/* What the last frame needed, since the next mostly needs the same. */
struct memory {
	const struct vn_tunnel *tunnel;
	struct switch_task *task; /* the tunnel's, for this worker */
	const struct vn_remote *remote;
	uint64_t source; /* the key of the inner frame's, once that is learned against the remote */
};

static bool
is_in_underlay(const struct switch_task *self, const uint8_t *frame,
	       const struct vn_vxlan_frame *found)
{
	const uint16_t tag = found->headers.l2_len > RTE_ETHER_HDR_LEN
				     ? vn_get16(frame + TAG_OFFSET + 2) & TAG_VLAN_BITS
				     : 0;
	const uint16_t vlan = self->sw->underlay_vlan;

	return tag ? tag == vlan && vlan_set_has(&self->rules->tagged, tag)
		   : self->rules->untagged == vlan;
}

/* Anything else is switched, and so reaches the kernel, which may have tunnels of its own. */
static bool
find_tunnel(const struct switch_task *self, const uint8_t *frame,
	    const struct vn_vxlan_frame *found, struct memory *memory)
{
	if (!memory->tunnel || memory->tunnel->vni != found->vni) {
		const unsigned int id =
			atomic_load_explicit(&self->sw->tunnels[found->vni], memory_order_acquire);

		if (id == 0)
			return false;

		const struct member *member = self->sw->members[id - 1];

		*memory = (struct memory){.tunnel = vn_tunnel_of(member->port),
					  .task = member->tasks[self->task.worker]};
	}
	return found->port == memory->tunnel->udp_port &&
	       memcmp(frame, &memory->tunnel->mac, RTE_ETHER_ADDR_LEN) == 0 &&
	       IN6_ARE_ADDR_EQUAL(&found->destination, &memory->tunnel->local) &&
	       is_in_underlay(self, frame, found);
}

static bool
find_remote(const struct vn_vxlan_frame *found, struct memory *memory)
{
	if (!memory->remote || !IN6_ARE_ADDR_EQUAL(&memory->remote->address, &found->source)) {
		const struct in6_addr source = found->source;

		memory->remote = vn_remote_find(memory->tunnel, &source);
		memory->source = 0;
	}
	return memory->remote;
}

static void
learn(struct fdb *ends, struct memory *memory, const uint8_t *inner)
{
	const uint64_t key =
		fdb_vlan_bits(memory->task->id) | fdb_mac_bits(inner + RTE_ETHER_ADDR_LEN);

	if (key == memory->source || (key & FDB_GROUP_BIT))
		return;

	const struct fdb_slot slot = fdb_find(ends, key);

	if (likely(slot.entry && fdb_port(slot.entry) == memory->remote->serial))
		fdb_refresh(slot, ends->now);
	else
		fdb_learn(ends, key, slot, memory->remote->serial, (ends->size + 1) / 2);
	memory->source = key;
}

static __rte_noinline void
refuse(struct switch_task *self, struct switch_task *tunnel, vn_counter_t reason,
       struct rte_mbuf *mbuf)
{
	tunnel->batch = self->batch;
	tunnel->rules = tunnel->input->rules;
	if (self->batch->noted)
		observe_entered(tunnel, &mbuf, 1);
	vn_drop(vn_task_rxq(&tunnel->task), reason, &mbuf, 1);
	if (self->batch->noted)
		observe_drops(self);
}

unsigned int
tunnel_receive(struct switch_task *self, union vn_packet *packets, unsigned int count,
	       struct arrivals *arrivals)
{
	struct memory memory = {0};
	unsigned int left = 0, arrived = 0;

	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = packets[i].mbuf;
		uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
		struct vn_vxlan_frame found;

		if (mbuf->nb_segs > 1 || !vn_vxlan_find(&found, frame, mbuf->data_len) ||
		    !find_tunnel(self, frame, &found, &memory)) {
			packets[left++].mbuf = mbuf;
		} else if (unlikely(!find_remote(&found, &memory))) {
			refuse(self, memory.task, vn_vxlan_unlisted, mbuf);
		} else if (unlikely(!vn_vxlan_is_sound(&found, frame, vn_is_unfinished(mbuf)))) {
			refuse(self, memory.task, vn_vxlan_malformed, mbuf);
		} else {
			vn_vxlan_pass_mark(&found, frame);
			learn(&self->sw->ends, &memory, frame + found.start);
			mbuf->data_off += found.start;
			mbuf->pkt_len = mbuf->data_len = found.end - found.start;
			mbuf->ol_flags &= ~VN_UNFINISHED_FLAGS;
			arrivals->packets[arrived].mbuf = mbuf;
			arrivals->ids[arrived++] = memory.task->id;
		}
	}
	arrivals->count = arrived;
	vn_count(&self->counters[SWITCH_FORWARDED], count - left);
	return left;
}
