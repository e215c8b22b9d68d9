/* SPDX-License-Identifier: BSD-3-Clause */
#include "min_rate.h"

#include "port/in_place.h"

uint64_t
unread_on(const struct vn_port *port)
{
	uint64_t frames = 0;

	for (struct vn_queue *txq = port->txq; txq < port->txq + port->tx_queues; txq++)
		if (txq->frame_ops && txq->frame_ops->unread)
			frames += vn_unread(txq);
	return frames;
}

static double
mean_bits(uint64_t frames, uint64_t bytes)
{
	return (double)vn_wire_bits(0) + (frames ? 8.0 * (double)bytes / (double)frames : 0);
}

/* A receiver times the frames from the first to the last. */
static int
check_received(const struct limits *limits, const struct measure *measure)
{
	const uint64_t frames = measure_counts(measure, ALL_STREAMS).received;
	const uint64_t time = measure_last_arrival(measure) - measure_first_arrival(measure);

	return limits_check_rate(
		limits, "in all", vn_ports[0],
		frames > 1 && time > 0 ? (double)(frames - 1) * VN_SECOND / (double)time : 0,
		mean_bits(vn_ports_total(VN_RX_PACKETS), vn_ports_total(VN_RX_BYTES)));
}

/* With stamps, only what came back counts. */
static uint64_t
count_delivered(const struct tester *tester, const struct vn_port *port, uint64_t sent)
{
	const struct streams *streams = &tester->streams;
	uint64_t received = 0, unread = unread_on(port);

	if (streams->replayed && streams->count > 1)
		unread += unread_on(streams->stream[1].port);
	if (!tester->measure.on)
		return sent - RTE_MIN(sent, unread);
	for (unsigned int id = 0; id < streams->count; id++)
		if (streams->stream[id].port == port)
			received += measure_counts(&tester->measure, id).received;
	return received;
}

/* A paced run ends with its last frame, and not with the gap that belongs to that frame. */
static double
sending_time(const struct tester *tester, const struct outcome *outcome, const struct vn_port *port,
	     uint64_t sent)
{
	const double offered =
		tester->streams.replayed ? 0 : streams_offered(&tester->streams, port);
	double time = (double)RTE_MAX(outcome->time, 1UL);

	if (offered > 0)
		time = RTE_MAX(time, (double)sent * VN_SECOND / offered);
	else if (tester->streams.replayed && outcome->ended < tester->senders.sender[0]->end)
		time *= sent > 1 ? (double)sent / (double)(sent - 1) : 1;
	/* What waited in the device's queues had not got through when the sending ended. */
	if (outcome->pushed_back)
		time = RTE_MAX(time, (double)measure_last_arrival(&tester->measure) -
					     (double)outcome->started);
	return time / VN_SECOND;
}

static int
check_port(const struct limits *limits, const struct tester *tester, const struct outcome *outcome,
	   const struct vn_port *port)
{
	uint64_t frames = 0, bytes = 0;
	char subject[32] = "in all";

	for (unsigned int i = 0; i < tester->senders.count; i++) {
		const struct sender *sender = tester->senders.sender[i];

		if (tester->streams.replayed || sender->txq->port == port) {
			frames += sender->frames;
			bytes += sender->bytes;
		}
	}
	if (!tester->streams.replayed)
		snprintf(subject, sizeof(subject), "port %u", port->number);
	return limits_check_rate(limits, subject, port,
				 (double)count_delivered(tester, port, frames) /
					 sending_time(tester, outcome, port, frames),
				 mean_bits(frames, bytes));
}

int
min_rate_conclude(const struct limits *limits, const struct tester *tester,
		  const struct outcome *outcome)
{
	int ret = 0;

	if (!limits->min_rate.unit)
		return 0;
	if (tester->streams.count == 0)
		return check_received(limits, &tester->measure);
	if (tester->streams.replayed)
		return check_port(limits, tester, outcome, vn_ports[0]);
	VN_FOREACH_PORT (port)
		if (streams_on(&tester->streams, port) > 0 &&
		    check_port(limits, tester, outcome, port) < 0)
			ret = -VN_MISSED;
	return ret;
}
