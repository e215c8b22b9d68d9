/* SPDX-License-Identifier: BSD-3-Clause */

/* A flood becomes a frame for each remote, which no batch has room for. So these leave at once. */
#include "bond.h"
#include "spill.h"
#include "trace/observe.h"
#include "tunnel.h"

#define PIECE 128

struct sending {
	struct switch_task *self; /* the tunnel's */
	struct vn_queue *txq;     /* likewise */

	/* The way to the last remote. */
	const struct vn_remote *remote;
	unsigned int output; /* or NO_PORT */
	uint16_t tag;        /* or 0 */

	struct vn_tx_buffer buffer; /* for that output */
};

static void
send_or_drop(struct vn_tx_buffer *buffer, struct vn_queue *txq)
{
	vn_tx_buffer_filled(buffer,
			    vn_drop_oversize(txq, vn_tx_oversize, buffer->mbufs, buffer->count));
	if (buffer->count > 0)
		observe_send_made(buffer, txq);
	if (unlikely(buffer->count > 0))
		vn_tx_buffer_give_up(buffer, txq);
}

static void
send_on_bond(const struct switch_worker *worker, const struct output *output,
	     struct vn_tx_buffer *buffer)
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
		send_or_drop(buffer, worker->outputs[member].txq);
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
		send_on_bond(worker, output, buffer);
	else
		send_or_drop(buffer, output->txq);
	buffer->count = 0;
}

static bool
carries_underlay(const struct vswitch *sw, unsigned int id, uint16_t vlan)
{
	return (set_has(&sw->vlans[vlan][false], id) || set_has(&sw->vlans[vlan][true], id)) &&
	       set_has(&sw->of_kind[KIND_UNDERLAY], id);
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

/* Returns a private copy, or NULL after dropping the frame. */
static __rte_noinline struct rte_mbuf *
copy_shared(const struct sending *sending, struct rte_mbuf *mbuf)
{
	struct rte_mbuf *copy = rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX);

	if (copy)
		rte_pktmbuf_free(mbuf);
	else
		vn_drop(sending->txq, drop_no_buffer, &mbuf, 1);
	return copy;
}

static __rte_always_inline void
send_to(struct sending *sending, const struct vn_remote *remote, struct rte_mbuf *mbuf)
{
	if (unlikely(remote != sending->remote))
		find_way(sending, remote);
	if (unlikely(sending->output == NO_PORT || mbuf->pkt_len > remote->max_frame ||
		     mbuf->nb_segs > 1)) {
		vn_drop(sending->txq,
			sending->output == NO_PORT ? vn_vxlan_unresolved : vn_vxlan_oversize, &mbuf,
			1);
		return;
	}
	if (unlikely(!can_grow(mbuf)) && !(mbuf = copy_shared(sending, mbuf)))
		return;

	uint8_t *inner = rte_pktmbuf_mtod(mbuf, uint8_t *);
	const uint32_t flow = vn_flow_hash(inner, inner, mbuf->data_len),
		       added = remote->template.len;

	mbuf->data_off -= added;
	mbuf->pkt_len = mbuf->data_len += added;
	vn_vxlan_wrap(&remote->template, inner - added, mbuf->pkt_len, flow);
	sending->buffer.mbufs[sending->buffer.count++] =
		sending->tag ? mbuf_toggle_tag(mbuf, false, sending->tag) : mbuf;
	if (unlikely(sending->buffer.count == PIECE))
		flush(sending);
}

static __rte_noinline void
flood(struct sending *sending, const struct vn_tunnel *tunnel, struct rte_mbuf *mbuf)
{
	if (tunnel->count == 0) {
		vn_drop(sending->txq, vn_vxlan_unresolved, &mbuf, 1);
		return;
	}
	rte_mbuf_refcnt_update(mbuf, (int16_t)(tunnel->count - 1));
	for (struct rte_mbuf *more = mbuf->next; more; more = more->next)
		rte_mbuf_refcnt_update(more, (int16_t)(tunnel->count - 1));
	vn_count(&sending->self->counters[SWITCH_REPLICATED], tunnel->count - 1);
	for (unsigned int i = 0; i < tunnel->count; i++)
		send_to(sending, &tunnel->remotes[i], mbuf);
}

uint16_t
tunnel_send(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	struct switch_task *self = context;
	const struct vn_port *port = self->input->port;
	const struct vn_tunnel *tunnel = vn_tunnel_of(port);
	const struct vn_remote *remote = NULL;
	uint64_t destination = UINT64_MAX;
	struct sending sending;

	sending.self = self;
	sending.txq = self->worker->outputs[self->id].txq;
	sending.remote = NULL;
	sending.output = NO_PORT;
	sending.buffer.count = 0;
	for (uint16_t i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);

		if (fdb_mac_bits(frame) != destination) {
			destination = fdb_mac_bits(frame);
			remote = tunnel_remote_of(self->sw, port, tunnel, frame);
		}
		if (likely(remote))
			send_to(&sending, remote, mbufs[i]);
		else
			flood(&sending, tunnel, mbufs[i]);
	}
	flush(&sending);
	return count;
}
