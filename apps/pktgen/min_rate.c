/* SPDX-License-Identifier: BSD-3-Clause */
#include "min_rate.h"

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
static int
check_port(const struct limits *limits, const struct tester *tester, const struct outcome *outcome,
	   const struct vn_port *port)
{
	const struct streams *streams = &tester->streams;
	uint64_t frames = 0, bytes = 0, received = 0, end = outcome->started + outcome->time;
	char subject[32] = "in all";

	for (unsigned int i = 0; i < tester->senders.count; i++) {
		const struct sender *sender = tester->senders.sender[i];

		if (streams->replayed || sender->txq->port == port) {
			frames += sender->frames;
			bytes += sender->bytes;
		}
	}
	for (unsigned int id = 0; id < streams->count; id++)
		if (streams->stream[id].port == port)
			received += measure_counts(&tester->measure, id).received;
	/* What waited in the device's queues had not got through when the sending ended. */
	if (outcome->pushed_back)
		end = RTE_MAX(end, measure_last_arrival(&tester->measure));
	if (!streams->replayed)
		snprintf(subject, sizeof(subject), "port %u", port->number);
	return limits_check_rate(limits, subject, port,
				 (double)(tester->measure.on ? received : frames) * VN_SECOND /
					 (double)RTE_MAX(end - outcome->started, 1UL),
				 mean_bits(frames, bytes));
}

int
min_rate_conclude(const struct limits *limits, const struct tester *tester,
		  const struct outcome *outcome)
{
	int ret = 0;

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
