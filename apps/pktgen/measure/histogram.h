/* SPDX-License-Identifier: BSD-3-Clause */

/* Latencies in nanoseconds, to within 0.4%. One thread adds, and any may read. */
#ifndef PKTGEN_HISTOGRAM_H
#define PKTGEN_HISTOGRAM_H

#include "util/count.h"

#define HISTOGRAM_BITS 39 /* a value has at most so many */
#define HISTOGRAM_STEP_BITS 7
#define HISTOGRAM_BUCKETS ((HISTOGRAM_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

struct histogram {
	_Atomic uint64_t samples, min, max;
	_Atomic double sum; /* 64 bits would last ten days */
	_Atomic uint64_t buckets[HISTOGRAM_BUCKETS];
};

enum statistic {
	LATENCY_MIN,
	LATENCY_MEAN,
	LATENCY_P50,
	LATENCY_P90,
	LATENCY_P99,
	LATENCY_P999,
	LATENCY_MAX,
	LATENCY_JITTER, /* p99 less min: the delay variation of RFC 5481 */
	STATISTICS,
};

extern const char *const statistic_names[STATISTICS];

struct latency {
	uint64_t samples;
	uint64_t value[STATISTICS]; /* meaningless without samples */
};

void histogram_add(struct histogram *histogram, uint64_t value, uint64_t times);
void histogram_merge(struct histogram *into, const struct histogram *from);
struct latency histogram_summary(const struct histogram *histogram);

#endif
