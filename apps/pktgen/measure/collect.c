/* SPDX-License-Identifier: BSD-3-Clause */
#include "measure.h"

/* A receive queue that has had nothing in this run still holds an earlier one. */
static const struct tracker *
current(const struct measure *measure, unsigned int index)
{
	return measure->trackers[index]->run == measure->run ? measure->trackers[index] : NULL;
}

/* Add a lane's counts from every queue, unless a queue before "first" has done so. */
static void
add_lane(const struct measure *measure, unsigned int first, uint32_t id, struct counts *streams)
{
	struct counts *counts = &streams[lane_stream(id)];
	uint64_t highest = 0, received = 0, sum = 0, distinct;
	unsigned int queues = 0;

	for (unsigned int i = 0; i < measure->tracker_count; i++) {
		const struct tracked_lane *lane =
			current(measure, i) ? tracker_find(measure->trackers[i], id) : NULL;

		if (!lane)
			continue;
		if (i < first)
			return;
		queues++;
		received += lane->received;
		sum += lane->sum;
		highest = RTE_MAX(highest, (uint64_t)lane->next);
		counts->duplicated += lane->duplicated;
		counts->reordered += lane->reordered;
	}
	/* Copies on different queues show as more frames than were numbered, or as a wrong sum. */
	distinct = RTE_MIN(received, highest);
	if (queues > 1 && received == highest &&
	    sum != (uint64_t)((unsigned __int128)highest * (highest - 1) / 2))
		distinct--;
	counts->duplicated += received - distinct;
	counts->received += distinct;
	counts->sent += highest;
}

struct counts
measure_counts(const struct measure *measure, unsigned int stream)
{
	struct counts streams[MAX_STREAMS] = {0}, sum = {0};
	uint64_t all_received = 0;

	for (unsigned int i = 0; i < measure->tracker_count; i++)
		for (uint32_t n = 0; current(measure, i) && n < measure->trackers[i]->lane_count;
		     n++)
			add_lane(measure, i, measure->trackers[i]->lanes[n].lane, streams);
	for (unsigned int id = 0; id < MAX_STREAMS; id++) {
		all_received += streams[id].received;
		if (stream != id && stream != ALL_STREAMS)
			continue;
		sum.sent += measure->sent ? measure->sent(measure->context, id) : streams[id].sent;
		sum.received += streams[id].received;
		sum.duplicated += streams[id].duplicated;
		sum.reordered += streams[id].reordered;
	}
	/* Lost last frames leave no gap. Only --count tells of them, and not of which stream. */
	if (!measure->sent && measure->expected != NO_COUNT &&
	    (stream == ALL_STREAMS || (all_received > 0 && sum.received == all_received)))
		sum.sent = RTE_MAX(sum.sent, measure->expected);
	sum.lost = sum.sent - RTE_MIN(sum.sent, sum.received);
	return sum;
}

struct latency
measure_latency(const struct measure *measure, unsigned int stream)
{
	struct histogram merged = {0};

	for (unsigned int i = 0; i < measure->tracker_count; i++)
		for (unsigned int id = 0; current(measure, i) && id < MAX_STREAMS; id++)
			if (stream == id || stream == ALL_STREAMS)
				histogram_merge(&merged, &measure->trackers[i]->latency[id]);
	return histogram_summary(&merged);
}

uint64_t
measure_stray(const struct measure *measure)
{
	uint64_t stray = 0;

	for (unsigned int i = 0; i < measure->tracker_count; i++)
		stray += measure->trackers[i]->stray;
	return stray;
}

uint64_t
measure_last_arrival(const struct measure *measure)
{
	uint64_t last = 0;

	for (unsigned int i = 0; i < measure->tracker_count; i++)
		last = RTE_MAX(last, (uint64_t)measure->trackers[i]->last_arrival);
	return last;
}
