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

void
measure_add_latencies(const struct measure *measure, unsigned int stream, struct histogram *into)
{
	for (unsigned int i = 0; i < measure->tracker_count; i++)
		for (unsigned int id = 0; current(measure, i) && id < MAX_STREAMS; id++)
			if (stream == id || stream == ALL_STREAMS)
				histogram_merge(into, &measure->trackers[i]->latency[id]);
}

struct latency
measure_latency(const struct measure *measure, unsigned int stream)
{
	struct histogram merged = {0};

	measure_add_latencies(measure, stream, &merged);
	return histogram_summary(&merged);
}

/* A device that came up late, or never came back, leaves a gap at one end of the sending. */
static uint64_t
longest_gap(const struct measure *measure, unsigned int stream)
{
	const struct arrivals *arrivals = &measure->arrivals[stream];
	const uint64_t first = arrivals->first, last = arrivals->last;
	uint64_t gap = arrivals->longest_gap;

	if (last == 0 || measure->ended == 0 || measure_counts(measure, stream).lost == 0)
		return gap;
	gap = RTE_MAX(gap, first - RTE_MIN(first, measure->started));
	return RTE_MAX(gap, measure->ended - RTE_MIN(measure->ended, last));
}

uint64_t
measure_longest_gap(const struct measure *measure, unsigned int stream)
{
	uint64_t gap = 0;

	for (unsigned int id = 0; id < MAX_STREAMS; id++)
		if (stream == id || stream == ALL_STREAMS)
			gap = RTE_MAX(gap, longest_gap(measure, id));
	return gap;
}

void
measure_begin(struct measure *measure, uint64_t tag_at)
{
	for (struct arrivals *each = measure->arrivals; each < measure->arrivals + MAX_STREAMS;
	     each++) {
		each->first = each->last = each->longest_gap = each->tagged = 0;
		each->tag_at = tag_at;
	}
	measure->accepting = measure->run;
}

uint64_t
measure_first_arrival(const struct measure *measure)
{
	uint64_t first = 0;

	for (unsigned int id = 0; id < MAX_STREAMS; id++)
		if (measure->arrivals[id].first && (!first || measure->arrivals[id].first < first))
			first = measure->arrivals[id].first;
	return first;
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
