/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The source of a queue that sends streams.
 * Of n queues, queue i takes frames i, i + n, and so on.
 */
#include <sys/eventfd.h>

#include "pktgen.h"

#define POOL_RETRY (100 * VN_US)

struct paced_lane {
	struct lane lane;
	struct pace pace;
	uint64_t slip;
	_Atomic uint64_t sent;
};

struct generator {
	struct sender sender;
	unsigned int turn, count;
	struct paced_lane lanes[];
};

/* When the lane's frame "ahead" from now is due, from the start. */
static uint64_t
due(const struct paced_lane *paced, unsigned int ahead)
{
	const uint64_t number = paced->lane.next + (uint64_t)ahead * paced->lane.stride;
	const struct cycle *cycle = &paced->lane.stream->cycle;
	double bits = 0;

	if (paced->pace.by_bits) {
		const uint64_t rounds = number / cycle->count;

		bits = (double)rounds * (double)cycle->bits_before[cycle->count] +
		       (double)cycle->bits_before[number % cycle->count];
	}
	return pace_due(paced->pace, number, bits);
}

/* The first is known to be due. */
static unsigned int
count_due(const struct paced_lane *paced, unsigned int most, uint64_t due_by)
{
	unsigned int count = 1;

	if (due(paced, most - 1) <= due_by)
		return most;
	while (due(paced, count) <= due_by)
		count++;
	return count;
}

static uint64_t
refill_from(struct sender *sender, struct paced_lane *paced, uint64_t now)
{
	unsigned int count = RTE_MIN(sender->task.rt->settings.burst, paced->lane.left);
	struct vn_outbox *outbox = &sender->outbox;

	if (count == 0)
		return SOURCE_ENDED;
	if (paced->pace.ns_per_unit > 0) {
		uint64_t due_by;
		const uint64_t next =
			sender_schedule(sender, &paced->slip, due(paced, 0), now, &due_by);

		if (next != SOURCE_FILLED)
			return next;
		count = count_due(paced, count, due_by);
	} else if (now >= sender->end || now < sender->start) {
		return now < sender->start ? sender->start : SOURCE_ENDED;
	}
	if (unlikely(!lane_build(&paced->lane, outbox, count, now)))
		return now + POOL_RETRY;
	/*
	 * The frames are alike in all that a driver could object to,
	 * and it has offered to do this.
	 */
	if (paced->lane.stream->offloads)
		rte_eth_tx_prepare(sender->task.txq->port_id, sender->task.txq->id, outbox->mbufs,
				   count);
	sender->credit = &paced->sent;
	return SOURCE_FILLED;
}

static uint64_t
refill(struct sender *sender, uint64_t now)
{
	struct generator *generator = container_of(sender, struct generator, sender);
	uint64_t next = SOURCE_ENDED;

	for (unsigned int i = 0; i < generator->count && next != SOURCE_FILLED; i++) {
		if (++generator->turn >= generator->count)
			generator->turn = 0;

		const uint64_t own = refill_from(sender, &generator->lanes[generator->turn], now);

		next = RTE_MIN(next, own);
	}
	return next;
}

static int
add_generator(struct pktgen *pktgen, struct vn_queue *txq, unsigned int streams)
{
	struct generator *generator = (struct generator *)sender_new(
		pktgen, sizeof(*generator) + streams * sizeof(generator->lanes[0]), txq, refill);

	if (!generator)
		return -ENOMEM;
	for (unsigned int id = 0; id < pktgen->stream_count; id++)
		if (pktgen->streams[id].port == txq->port)
			generator->lanes[generator->count++].lane.stream = &pktgen->streams[id];
	generator->sender.task.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	generator->sender.has_bell = generator->sender.task.fd >= 0;
	return 0;
}

int
generator_plan(struct pktgen *pktgen)
{
	int ret = 0;

	for (unsigned int i = 0; i < pktgen->rt->port_count; i++) {
		struct vn_port *port = &pktgen->rt->ports[i];
		unsigned int streams = 0;

		for (unsigned int id = 0; id < pktgen->stream_count; id++)
			streams += pktgen->streams[id].port == port;
		for (unsigned int queue = 0; ret == 0 && streams > 0 && queue < port->queues;
		     queue++)
			ret = add_generator(pktgen, &port->txq[queue], streams);
	}
	return ret;
}

static void
prepare_lane(struct paced_lane *paced, const struct vn_queue *txq, uint32_t run, uint64_t count)
{
	const struct stream *stream = paced->lane.stream;
	const unsigned int queue = txq->id, queues = txq->port->queues;

	paced->lane = (struct lane){
		.stream = stream,
		.next = queue,
		.left = count / queues + (queue < count % queues),
		.stride = queues,
		.flow = queue % stream->flows,
		.position = queue % stream->cycle.count,
		.stamp.lane = stamp_lane(run, stream->id, queue),
	};
	paced->pace = pace_of(stream->spec.rate);
	paced->slip = 0;
	paced->sent = 0;
}

int
generator_prepare(struct pktgen *pktgen, uint64_t count)
{
	uint64_t shares[MAX_STREAMS];

	for (unsigned int id = 0; id < pktgen->stream_count; id++)
		if (!stream_compile(&pktgen->streams[id], pktgen->seed))
			return vn_failure("out of memory");
	if (pktgen->stream_count == 1)
		stream_prefill(pktgen->streams);
	streams_share(pktgen, count, shares);
	for (unsigned int i = 0; i < pktgen->sender_count; i++) {
		struct generator *generator =
			container_of(pktgen->senders[i], struct generator, sender);

		generator->sender.needs_clock = pktgen->measure.on;
		for (unsigned int n = 0; n < generator->count; n++) {
			const struct stream *stream = generator->lanes[n].lane.stream;

			prepare_lane(&generator->lanes[n], generator->sender.task.txq,
				     pktgen->measure.run, shares[stream->id]);
			generator->sender.needs_clock |= stream->spec.rate.unit != RATE_UNLIMITED;
		}
	}
	return 0;
}

uint64_t
generator_sent(const struct pktgen *pktgen, unsigned int stream)
{
	uint64_t sent = 0;

	for (unsigned int i = 0; stream < pktgen->stream_count && i < pktgen->sender_count; i++) {
		const struct generator *generator = (const struct generator *)pktgen->senders[i];

		for (unsigned int n = 0; n < generator->count; n++)
			if (generator->lanes[n].lane.stream == &pktgen->streams[stream])
				sent += generator->lanes[n].sent;
	}
	return sent;
}
