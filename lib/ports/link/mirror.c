/* SPDX-License-Identifier: BSD-3-Clause */
#include "mirror.h"

#include "filter/mbuf.h"
#include "link.h"
#include "ports/ethdev/ethdev.h"
#include "ports/types.h"
#include "sched/worker.h"

#define LEAST_ROOM 2048

bool
vn_parse_mirror_link(struct vn_value *value)
{
	struct vn_section **field = value->field;

	vn_section_free(*field);
	*field = vn_section_of_port(value->text, value->source, value->location);
	if (!*field)
		return vn_reject(value, "out of memory");
	return vn_link_claims((*field)->name) ||
	       vn_reject(value, "use a link, such as vecring:switch/mirror,master");
}

int
vn_mirror_open(struct vn_mirror *mirror, struct vn_port_spec *spec)
{
	int ret;

	if (rte_lcore_count() > VN_MAX_QUEUES)
		return vn_bad_option("mirror cpus",
				     "--mirror has a queue for each worker: use at most %d CPUs",
				     VN_MAX_QUEUES);
	VN_FOREACH_PORT (other)
		if (strcmp(other->spec->device, spec->device) == 0)
			return vn_bad_option(
				"mirror", "--mirror '%s' is port %u too: give it a link of its own",
				other->name, other->number);
	/* Only the driver has a call that sends copies. */
	spec->type = &vn_link_ethdev_type;
	ret = vn_port_open(&mirror->port, spec, VN_ANY_NUMBER);
	if (ret < 0)
		return ret;
	mirror->port->send_only = true;
	mirror->port->made_by = "--mirror";
	return vn_port_plan(mirror->port);
}

enum reader {
	ABSENT,
	BEHIND,
	READY,
};

static struct vn_queue *
own_link(const struct vn_mirror *mirror)
{
	return &mirror->port->txq[vn_this_worker];
}

/* Copies for a reader that is behind are only counted, unless a filter has to choose among them. */
static enum reader
find_reader(const struct vn_mirror *mirror)
{
	const int room = rte_pmd_vecring_tx_room(vn_ethdev(mirror->port)->id, vn_this_worker);

	return room < 0 ? ABSENT : room < LEAST_ROOM && !mirror->filter ? BEHIND : READY;
}

static void
copy(const struct vn_mirror *mirror, uint32_t origin, struct rte_mbuf *const *mbufs, uint16_t count)
{
	struct vn_queue *link = own_link(mirror);
	struct rte_mbuf *matches[VN_MAX_BURST];
	uint16_t sent;

	if (mirror->filter) {
		uint16_t kept = 0;

		for (uint16_t i = 0; i < count; i++)
			if (vn_filter_match_mbuf(mirror->filter, mbufs[i]))
				matches[kept++] = mbufs[i];
		mbufs = matches;
		count = kept;
	}
	sent = rte_pmd_vecring_tx_mirror(vn_ethdev(mirror->port)->id, link->id, mbufs, count,
					 origin);
	vn_count(&link->counters[VN_TX_PACKETS], sent);
	vn_count(&link->counters[VN_TX_BYTES], vn_bytes(mbufs, sent));
	vn_count_drops(link, vn_tx_full, count - sent);
}

static uint16_t
receive(const struct vn_hook *hook, struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_mirror *mirror = hook->context;
	const enum reader reader = find_reader(mirror);

	if (reader == READY)
		copy(mirror, RTE_PMD_VECRING_ORIGIN_RX | rxq->port->number, mbufs, count);
	else if (reader == BEHIND)
		vn_count_drops(own_link(mirror), vn_tx_full, count);
	return count;
}

static uint16_t
send_and_copy(const struct vn_hook *hook, struct vn_queue *txq, struct rte_mbuf **mbufs,
	      uint16_t count)
{
	const struct vn_mirror *mirror = hook->context;
	const enum reader reader = find_reader(mirror);
	struct rte_mbuf *held[VN_MAX_BURST];
	uint16_t sent;

	if (reader != READY) {
		sent = vn_hook_send(hook->next, txq, mbufs, count);
		if (reader == BEHIND)
			vn_count_drops(own_link(mirror), vn_tx_full, sent);
		return sent;
	}
	/* Only the port can say which frames leave, and by then it may have freed them. */
	for (uint16_t i = 0; i < count; i++)
		rte_pktmbuf_refcnt_update(held[i] = mbufs[i], 1);
	sent = vn_hook_send(hook->next, txq, mbufs, count);
	copy(mirror, RTE_PMD_VECRING_ORIGIN_TX | txq->port->number, held, RTE_MIN(sent, count));
	rte_pktmbuf_free_bulk(held, count);
	return sent;
}

static bool
needs_frames(const struct vn_hook *hook)
{
	return find_reader(hook->context) == READY;
}

static void
count_skipped(const struct vn_hook *hook, uint16_t count)
{
	if (find_reader(hook->context) != ABSENT)
		vn_count_drops(own_link(hook->context), vn_tx_full, count);
}

struct vn_mirror_hooks *
vn_mirror_hooks_new(struct vn_mirror *mirror, const struct vn_port *port)
{
	const unsigned int count = port->rx_queues + port->senders;
	struct vn_mirror_hooks *hooks = calloc(1, sizeof(*hooks) + count * sizeof(struct vn_hook));

	for (unsigned int i = 0; hooks && i < count; i++)
		hooks->hook[i] = (struct vn_hook){.receive = receive,
						  .send = send_and_copy,
						  .needs_frames = needs_frames,
						  .skipped = count_skipped,
						  .context = mirror};
	return hooks;
}

void
vn_mirror_watch(struct vn_mirror_hooks *hooks, struct vn_port *port, unsigned int directions)
{
	for (unsigned int i = 0; i < port->rx_queues + port->senders; i++) {
		const unsigned int direction = i < port->rx_queues ? VN_MIRROR_RX : VN_MIRROR_TX;
		struct vn_queue *queue =
			i < port->rx_queues ? &port->rxq[i] : &port->txq[i - port->rx_queues];

		if (directions & ~hooks->directions & direction)
			vn_hook_add(queue, &hooks->hook[i]);
		else if (hooks->directions & ~directions & direction)
			vn_hook_remove(queue, &hooks->hook[i]);
	}
	hooks->directions = directions;
}
