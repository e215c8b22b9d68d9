/* SPDX-License-Identifier: BSD-3-Clause */

/* A flood becomes a frame for each remote, which no batch has room for. So these leave at once. */
#include "bond.h"
#include "spill.h"
#include "trace/observe.h"
#include "tunnel.h"

struct sending {
	struct switch_task *self; /* the tunnel's */
	struct vn_queue *txq;     /* likewise */

	/* The way to the last remote. */
	const struct vn_remote *remote;
	unsigned int output; /* or NO_PORT */
	uint16_t tag;        /* or 0 */

	uint32_t longest;           /* of all its frames so far */
	struct vn_tx_buffer buffer; /* for that output */
};

static void
send_or_drop(struct vn_tx_buffer *buffer, struct vn_queue *txq, uint32_t longest)
{
	if (unlikely(longest > txq->max_untagged))
		vn_tx_buffer_filled(buffer, vn_drop_oversize(txq, vn_tx_oversize, buffer->mbufs,
							     buffer->count));
	if (buffer->count > 0)
		observe_send_made(buffer, txq);
	if (unlikely(buffer->count > 0))
		vn_tx_buffer_give_up(buffer, txq);
}

static void
send_on_bond(const struct switch_worker *worker, const struct output *output,
	     struct vn_tx_buffer *buffer, uint32_t longest)
{
	struct vn_queue *txq = output->txq;
	struct vn_bond_split split;

	for (vn_bond_split(&split, output->bond, buffer->mbufs, buffer->count); split.count > 0;) {
		const uint16_t member = vn_bond_split_next(&split, buffer);

		if (unlikely(member == VN_NO_MEMBER)) {
			vn_tx_buffer_give_up(buffer, txq);
			continue;
		}
		observe_sent(txq, buffer->mbufs, buffer->count);
		vn_count(&txq->counters[VN_TX_PACKETS], buffer->count);
		vn_count(&txq->counters[VN_TX_BYTES], buffer->bytes);
		send_or_drop(buffer, worker->outputs[member].txq, longest);
	}
}

static void
flush(struct sending *sending)
{
	const struct switch_worker *worker = sending->self->worker;
	struct vn_tx_buffer *buffer = &sending->buffer;

	if (buffer->count == 0)
		return;

	const struct output *output = &worker->outputs[sending->output];

	vn_count(&sending->self->counters[SWITCH_ENCAPSULATED], buffer->count);
	if (output->bond)
		send_on_bond(worker, output, buffer, sending->longest);
	else
		send_or_drop(buffer, output->txq, sending->longest);
	buffer->first = buffer->count = buffer->bytes = 0;
}

static bool
carries_underlay(const struct vswitch *sw, unsigned int id, uint16_t vlan)
{
	return (set_has(&sw->vlans[vlan][false], id) || set_has(&sw->vlans[vlan][true], id)) &&
	       set_has(&sw->of_kind[KIND_UNDERLAY], id);
}

const char *
tunnel_obstacle(const struct vswitch *sw, const struct vn_tunnel *tunnel)
{
	const uint16_t vlan = sw->underlay_vlan;
	bool has_underlay = false;

	if (tunnel->count == 0)
		return "the tunnel has no other end: set remote=";
	for (unsigned int index = 0; index < sw->words; index++)
		FOREACH_IN_WORD (id, index, sw->of_kind[KIND_UNDERLAY].word[index]) {
			if (carries_underlay(sw, id, vlan))
				return NULL;
			has_underlay = true;
		}
	if (!has_underlay)
		return "the tunnel has no underlay: give the port that leads to the remotes the key uplink";
	return vlan == 0
		       ? "the tunnel's underlay is untagged, in VLAN 0, and no uplink carries that: give one vlan=0"
		       : "no uplink carries the tunnel's underlay: put the kernel interface's VLAN in an uplink's trunk= or vlan=";
}

/* Never a tenant's port, even if that has claimed the next hop's MAC. */
static unsigned int
find_output(const struct vswitch *sw, uint16_t vlan, const struct vn_remote *remote)
{
	const uint64_t entry = fdb_find(&sw->fdb, fdb_key(vlan, remote->hop.mac.addr_bytes)).entry;
	unsigned int output = NO_PORT;

	if (entry && carries_underlay(sw, fdb_port(entry), vlan))
		return fdb_port(entry);
	for (unsigned int index = 0; index < sw->words; index++)
		FOREACH_IN_WORD (id, index, sw->of_kind[KIND_UNDERLAY].word[index])
			if (carries_underlay(sw, id, vlan) &&
			    (output == NO_PORT || !sw->members[output]->port->carrier))
				output = id;
	return output;
}

static __rte_noinline void
find_way(struct sending *sending, const struct vn_remote *remote)
{
	const struct vswitch *sw = sending->self->sw;
	const uint16_t vlan = sw->underlay_vlan;
	const unsigned int output =
		remote->hop.reach == VN_REACHABLE ? find_output(sw, vlan, remote) : NO_PORT;

	if (output != sending->output)
		flush(sending);
	sending->remote = remote;
	sending->output = output;
	sending->tag = output == NO_PORT || set_has(&sw->vlans[vlan][false], output) ? 0 : vlan;
}

static inline bool
can_grow(const struct rte_mbuf *mbuf)
{
	return rte_mbuf_refcnt_read(mbuf) == 1 && RTE_MBUF_DIRECT(mbuf) &&
	       rte_pktmbuf_headroom(mbuf) >= VN_VXLAN_IPV6_LEN + RTE_VLAN_HLEN;
}

/* Returns a private copy that can be sent, or NULL after dropping the frame. */
static __rte_noinline struct rte_mbuf *
copy_or_drop(const struct sending *sending, struct rte_mbuf *mbuf)
{
	const bool fits = mbuf->pkt_len <= sending->remote->max_frame && mbuf->nb_segs == 1;
	struct rte_mbuf *copy = fits ? rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX) : NULL;

	if (copy)
		rte_pktmbuf_free(mbuf);
	else
		vn_drop(sending->txq, fits ? drop_no_buffer : vn_vxlan_oversize, &mbuf, 1);
	return copy;
}

/* There is room for them in the buffer. */
static void
wrap(struct sending *sending, struct rte_mbuf *const *mbufs, unsigned int count)
{
	const struct vn_vxlan_template template = sending->remote->template;
	const uint32_t max_frame = sending->remote->max_frame;
	struct vn_tx_buffer *buffer = &sending->buffer;
	struct rte_mbuf **next = buffer->mbufs + buffer->count;
	const uint16_t tag = sending->tag;
	struct vn_tally tally = {0};

	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];

		if (unlikely(mbuf->pkt_len > max_frame || mbuf->nb_segs > 1 || !can_grow(mbuf)) &&
		    !(mbuf = copy_or_drop(sending, mbuf)))
			continue;

		uint8_t *inner = rte_pktmbuf_mtod(mbuf, uint8_t *);
		const uint32_t flow = vn_flow_hash(inner, inner, mbuf->pkt_len),
			       len = mbuf->pkt_len + template.len;

		mbuf->data_off -= template.len;
		mbuf->pkt_len = mbuf->data_len = len;
		vn_vxlan_wrap(&template, inner - template.len, len, flow);
		*next++ = tag ? mbuf_toggle_tag(mbuf, false, tag) : mbuf;
		vn_tally_add(&tally, len + (tag ? RTE_VLAN_HLEN : 0));
	}
	buffer->count = next - buffer->mbufs;
	buffer->bytes += tally.bytes;
	sending->longest = RTE_MAX(sending->longest, tally.longest);
}

static void
send_to(struct sending *sending, const struct vn_remote *remote, struct rte_mbuf **mbufs,
	unsigned int count)
{
	if (remote != sending->remote)
		find_way(sending, remote);
	if (unlikely(sending->output == NO_PORT)) {
		vn_drop(sending->txq, vn_vxlan_unresolved, mbufs, count);
		return;
	}
	if (sending->buffer.count + count > VN_MAX_BURST)
		flush(sending);
	wrap(sending, mbufs, count);
}

static __rte_noinline void
flood(struct sending *sending, const struct vn_tunnel *tunnel, struct rte_mbuf **mbufs,
      unsigned int count)
{
	if (tunnel->count == 0) {
		vn_drop(sending->txq, vn_vxlan_unresolved, mbufs, count);
		return;
	}
	for (unsigned int i = 0; i < count; i++)
		rte_pktmbuf_refcnt_update(mbufs[i], (int16_t)(tunnel->count - 1));
	vn_count(&sending->self->counters[SWITCH_REPLICATED], (tunnel->count - 1UL) * count);

	/* One remote's copies at a time, which the pool has been sized for. */
	for (unsigned int i = 0; i < tunnel->count; i++) {
		send_to(sending, &tunnel->remotes[i], mbufs, count);
		if (sending->buffer.count >= vn_port_policy.burst)
			flush(sending);
	}
}

uint16_t
tunnel_send(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	struct switch_task *self = context;
	const struct vn_port *port = self->input->port;
	const struct vn_tunnel *tunnel = vn_tunnel_of(port);
	struct sending sending;

	sending.self = self;
	sending.txq = self->worker->outputs[self->id].txq;
	sending.remote = NULL;
	sending.output = NO_PORT;
	sending.longest = sending.buffer.first = sending.buffer.count = sending.buffer.bytes = 0;
	for (unsigned int first = 0, end; first < count; first = end) {
		const uint8_t *frame = rte_pktmbuf_mtod(mbufs[first], const uint8_t *);
		const struct vn_remote *remote = tunnel_remote_of(self->sw, port, tunnel, frame);
		const uint64_t destination = fdb_mac_bits(frame);

		for (end = first + 1;
		     end < count &&
		     fdb_mac_bits(rte_pktmbuf_mtod(mbufs[end], const uint8_t *)) == destination;)
			end++;
		if (likely(remote))
			send_to(&sending, remote, mbufs + first, end - first);
		else
			flood(&sending, tunnel, mbufs + first, end - first);
	}
	flush(&sending);
	return count;
}
