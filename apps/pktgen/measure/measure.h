/* SPDX-License-Identifier: BSD-3-Clause */

/* --measure: what all receive queues have seen, set against what was sent. */
#ifndef PKTGEN_MEASURE_H
#define PKTGEN_MEASURE_H

#include "runtime/runtime.h"
#include "tracker.h"

#define ALL_STREAMS MAX_STREAMS

struct latency_limit {
	uint64_t nanoseconds; /* 0 for none */
	enum statistic statistic;
};

struct measure {
	bool on;
	double max_loss; /* per cent, or negative for no limit */
	struct latency_limit max_latency;

	_Atomic uint32_t accepting; /* the run whose frames count now */
	_Atomic uint32_t run;       /* the last that did */
	unsigned int tracker_count;
	struct tracker *trackers[VN_MAX_PORTS * VN_MAX_QUEUES];
};

struct counts {
	uint64_t sent, received, lost, duplicated, reordered;
};

struct pktgen;
struct json_t;

/* collect.c. "stream" may be ALL_STREAMS. */
struct counts measure_counts(const struct pktgen *pktgen, unsigned int stream);
struct latency measure_latency(const struct measure *measure, unsigned int stream);
uint64_t measure_stray(const struct measure *measure);
uint64_t measure_last_arrival(const struct measure *measure);

static inline double
loss_percent(struct counts counts)
{
	return counts.sent ? 100.0 * (double)counts.lost / (double)counts.sent : 0;
}

/* report.c */
bool measure_parse_percent(struct vn_value *value);
bool measure_parse_latency(struct vn_value *value);
void measure_add_counters(struct vn_runtime *rt, const struct pktgen *pktgen);
void measure_describe(const struct pktgen *pktgen, struct json_t *root);
struct json_t *latency_json(const struct latency *latency);

/* Log the results. These two return 0, or what vn_missed() does. */
int measure_conclude(const struct pktgen *pktgen);
int measure_judge_latency(const struct measure *measure, const char *who,
			  const struct latency *latency);

#endif
