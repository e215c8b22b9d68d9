/* SPDX-License-Identifier: BSD-3-Clause */
#include "mirror.h"

#include "filter/mbuf.h"
#include "vecring/pmd/rte_pmd_vecring.h"

#define LEAST_ROOM 2048

bool
vn_parse_mirror_link(struct vn_value *value)
{
	struct vn_port_spec *spec = value->field;

	if (!vn_port_spec_parse(spec, value))
		return false;
	return spec->kind == VN_PORT_VECRING ||
	       vn_reject(value, "use a link, such as vecring:switch/mirror,master");
}

int
vn_mirror_plan(struct vn_runtime *rt, struct vn_mirror *mirror)
{
	struct vn_port *port;
	int ret;

	if (rte_lcore_count() > VN_MAX_QUEUES)
		return vn_bad_input("--mirror has a queue for each worker: use at most %d CPUs",
				    VN_MAX_QUEUES);
	VN_FOREACH_PORT (other, rt)
		if (strcmp(other->name, mirror->spec.name) == 0)
			return vn_bad_input(
				"--mirror '%s' is port %u too: give it a link of its own",
				other->name, other->number);
	port = vn_port_new(rt);
	ret = port ? vn_port_probe(rt, port, &mirror->spec) : -EINVAL;
	if (ret < 0)
		return ret;
	port->send_only = true;
	vn_port_publish(rt, port);
	mirror->port = port;
	return vn_port_plan(rt, port);
}

void
vn_mirror_watch(const struct vn_mirror *mirror, struct vn_port *port, unsigned int directions)
{
	for (unsigned int i = 0; mirror->port && i < port->queues; i++) {
		port->rxq[i].mirror = directions & VN_MIRROR_RX ? mirror : NULL;
		port->txq[i].mirror = directions & VN_MIRROR_TX ? mirror : NULL;
	}
}

enum reader {
	ABSENT,
	BEHIND,
	READY,
};

static struct vn_queue *
own_link(const struct vn_queue *queue)
{
	return &queue->mirror->port->txq[vn_this_worker];
}

/* Copies for a reader that is behind are only counted, unless a filter has to choose among them. */
static enum reader
find_reader(const struct vn_queue *queue)
{
	const struct vn_queue *link = own_link(queue);
	const int room = rte_pmd_vecring_tx_room(link->port_id, link->id);

	return room < 0 ? ABSENT : room < LEAST_ROOM && !queue->mirror->filter ? BEHIND : READY;
}

static void
copy(const struct vn_queue *queue, struct rte_mbuf *const *mbufs, uint16_t count)
{
	const struct vn_filter *filter = queue->mirror->filter;
	const struct vn_port *port = queue->port;
	struct vn_queue *link = own_link(queue);
	const uint32_t direction = queue == &port->rxq[queue->id] ? RTE_PMD_VECRING_ORIGIN_RX
								  : RTE_PMD_VECRING_ORIGIN_TX;
	struct rte_mbuf *matches[VN_MAX_BURST];
	uint16_t sent;

	if (filter) {
		uint16_t kept = 0;

		for (uint16_t i = 0; i < count; i++)
			if (vn_filter_match_mbuf(filter, mbufs[i]))
				matches[kept++] = mbufs[i];
		mbufs = matches;
		count = kept;
	}
	sent = rte_pmd_vecring_tx_mirror(link->port_id, link->id, mbufs, count,
					 direction | port->number);
	vn_count(&link->counters[VN_TX_PACKETS], sent);
	vn_count(&link->counters[VN_TX_BYTES], vn_bytes(mbufs, sent));
	vn_count(&link->counters[VN_TX_FULL], count - sent);
}

void
vn_mirror_frames(const struct vn_queue *queue, struct rte_mbuf *const *mbufs, uint16_t count)
{
	const enum reader reader = find_reader(queue);

	if (reader == READY)
		copy(queue, mbufs, count);
	else if (reader == BEHIND)
		vn_count(&own_link(queue)->counters[VN_TX_FULL], count);
}

uint16_t
vn_mirror_send(const struct vn_queue *txq, struct rte_mbuf **mbufs, uint16_t count)
{
	const enum reader reader = find_reader(txq);
	struct rte_mbuf *held[VN_MAX_BURST];
	uint16_t sent;

	if (reader != READY) {
		sent = rte_eth_tx_burst(txq->port_id, txq->id, mbufs, count);
		if (reader == BEHIND)
			vn_count(&own_link(txq)->counters[VN_TX_FULL], sent);
		return sent;
	}
	/* Only the port can say which frames leave, and by then it may have freed them. */
	for (uint16_t i = 0; i < count; i++)
		rte_pktmbuf_refcnt_update(held[i] = mbufs[i], 1);
	sent = rte_eth_tx_burst(txq->port_id, txq->id, mbufs, count);
	copy(txq, held, sent);
	rte_pktmbuf_free_bulk(held, count);
	return sent;
}
