/* SPDX-License-Identifier: BSD-3-Clause */

/* --measure: what all receive queues have seen, set against what was sent. */
#ifndef PKTGEN_MEASURE_H
#define PKTGEN_MEASURE_H

#include "config/settings.h"
#include "tracker.h"

#define ALL_STREAMS MAX_STREAMS
#define NO_COUNT UINT64_MAX

struct measure {
	struct arrivals arrivals[MAX_STREAMS];
	uint64_t started, ended; /* the sending, if this program does it */

	bool on;
	_Atomic uint32_t accepting; /* the run whose frames count now */
	_Atomic uint32_t run;       /* the last that did */
	unsigned int tracker_count;
	struct tracker *trackers[VN_MAX_DEVICES * VN_MAX_QUEUES];

	/* How many frames of a stream this program has sent. NULL if another one sends them. */
	uint64_t (*sent)(const void *context, unsigned int stream);
	const void *context;
	uint64_t expected; /* from that other one in all, or NO_COUNT */
};

struct counts {
	uint64_t sent, received, lost, duplicated, reordered;
};

/* "stream" may be ALL_STREAMS. */
struct counts measure_counts(const struct measure *measure, unsigned int stream);
struct latency measure_latency(const struct measure *measure, unsigned int stream);
void measure_add_latencies(const struct measure *measure, unsigned int stream,
			   struct histogram *into);

/* In nanoseconds, of the stream with the longest. 0 if none can be told. */
uint64_t measure_longest_gap(const struct measure *measure, unsigned int stream);

/* Forget the last run's arrivals, and take frames of the next. "tag_at" may be 0. */
void measure_begin(struct measure *measure, uint64_t tag_at);

uint64_t measure_stray(const struct measure *measure);
uint64_t measure_first_arrival(const struct measure *measure);
uint64_t measure_last_arrival(const struct measure *measure);

static inline double
loss_percent(struct counts counts)
{
	return counts.sent ? 100.0 * (double)counts.lost / (double)counts.sent : 0;
}

#endif
