/* SPDX-License-Identifier: BSD-3-Clause */
#include "generator.h"

#include <sys/eventfd.h>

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
	unsigned int count = RTE_MIN((uint64_t)vn_port_policy.burst, paced->lane.left);
	struct vn_tx_buffer *buffer = &sender->buffer;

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
	if (unlikely(!lane_build(&paced->lane, buffer, count, now)))
		return now + POOL_RETRY;
	/*
	 * The frames are alike in all that a driver could object to,
	 * and it has offered to do this.
	 */
	if (paced->lane.stream->offloads)
		vn_prepare(sender->txq, buffer->mbufs, count);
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
add_generator(struct senders *senders, struct streams *streams, struct vn_queue *txq)
{
	struct generator *generator = (struct generator *)sender_new(
		senders,
		sizeof(*generator) + streams_on(streams, txq->port) * sizeof(generator->lanes[0]),
		txq, refill);

	if (!generator)
		return -VN_FAILED;
	for (unsigned int id = 0; id < streams->count; id++)
		if (streams->stream[id].port == txq->port)
			generator->lanes[generator->count++].lane.stream = &streams->stream[id];
	generator->sender.task.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	generator->sender.has_bell = generator->sender.task.fd >= 0;
	return 0;
}

int
generator_plan(struct senders *senders, struct streams *streams)
{
	int ret = 0;

	VN_FOREACH_PORT (port)
		for (unsigned int queue = 0; streams_on(streams, port) > 0 && queue < port->queues;
		     queue++)
			ret = ret ?: add_generator(senders, streams, &port->txq[queue]);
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
generator_prepare(struct senders *senders, struct streams *streams, uint32_t run, uint64_t count)
{
	uint64_t shares[MAX_STREAMS];

	for (unsigned int id = 0; id < streams->count; id++)
		if (!stream_compile(&streams->stream[id], streams->options->seed))
			return vn_no_memory();
	if (streams->count == 1)
		stream_prefill(streams->stream);
	streams_share(streams, count, shares);
	for (unsigned int i = 0; i < senders->count; i++) {
		struct generator *generator =
			container_of(senders->sender[i], struct generator, sender);

		generator->sender.needs_clock = streams->stamped;
		for (unsigned int n = 0; n < generator->count; n++) {
			const struct stream *stream = generator->lanes[n].lane.stream;

			prepare_lane(&generator->lanes[n], generator->sender.txq, run,
				     shares[stream->id]);
			generator->sender.needs_clock |=
				stream->spec.rate.unit != VN_RATE_UNLIMITED;
		}
	}
	return 0;
}

uint64_t
generator_sent(const void *context, unsigned int stream)
{
	const struct senders *senders = context;
	uint64_t sent = 0;

	for (unsigned int i = 0; i < senders->count; i++) {
		const struct generator *generator = (const struct generator *)senders->sender[i];

		for (unsigned int n = 0; n < generator->count; n++)
			if (generator->lanes[n].lane.stream->id == stream)
				sent += generator->lanes[n].sent;
	}
	return sent;
}
