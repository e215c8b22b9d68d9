/* SPDX-License-Identifier: BSD-3-Clause */

/* The results of --measure, and its limits. */
#ifndef PKTGEN_MEASUREMENT_H
#define PKTGEN_MEASUREMENT_H

#include "limit.h"
#include "measure/measure.h"
#include "stats/stats.h"

struct measure_report {
	const struct measure *measure;
	const struct limits *limits;
	bool names_ports; /* in the log, since a stream may be sent on several */

	/* Those that are sent, or that a receiver knows from the sender's file. */
	unsigned int stream_count;
	struct {
		const char *name;
		unsigned int port;
	} streams[MAX_STREAMS];
};

struct json_t;

void measure_add_counters(struct vn_stats *stats, const struct measure *measure);
void measure_describe(const struct measure_report *report, struct json_t *root);
struct json_t *latency_json(const struct latency *latency);

/* Log the results, and check loss and latency. Returns 0, or what vn_missed() does. */
int measure_conclude(const struct measure_report *report);

#endif
