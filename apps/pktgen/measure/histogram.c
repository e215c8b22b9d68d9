/* SPDX-License-Identifier: BSD-3-Clause */
#include "histogram.h"

#include <math.h>

const char *const statistic_names[STATISTICS] = {"min", "mean", "p50", "p90",
						 "p99", "p999", "max", "jitter"};

/* Each power of two has the same number of buckets. */
static unsigned int
bucket_of(uint64_t value)
{
	const unsigned int shift = 63 - __builtin_clzll(value >> HISTOGRAM_STEP_BITS | 1);

	return (shift << HISTOGRAM_STEP_BITS) + (value >> shift);
}

static uint64_t
middle_of(unsigned int bucket)
{
	const unsigned int group = bucket >> HISTOGRAM_STEP_BITS, shift = group ? group - 1 : 0;

	return ((uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift) + (1ULL << shift) / 2;
}

static void
add_totals(struct histogram *histogram, uint64_t samples, uint64_t min, uint64_t max, double sum)
{
	if (histogram->samples == 0 || min < histogram->min)
		histogram->min = min;
	if (max > histogram->max)
		histogram->max = max;
	atomic_store_explicit(&histogram->sum, histogram->sum + sum, memory_order_relaxed);
	vn_count(&histogram->samples, samples);
}

void
histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	vn_count(&histogram->buckets[bucket_of(value)], times);
	add_totals(histogram, times, value, value, (double)value * (double)times);
}

void
histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (from->samples == 0)
		return;
	add_totals(into, from->samples, from->min, from->max, from->sum);
	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++)
		vn_count(&into->buckets[i], from->buckets[i]);
}

/* The least value that so many thousandths of the samples do not exceed. */
static uint64_t
quantile(const struct histogram *histogram, unsigned int thousandths)
{
	const uint64_t rank = ((unsigned __int128)histogram->samples * thousandths + 999) / 1000;
	uint64_t seen = 0, value = histogram->max;

	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS && seen < rank; i++) {
		seen += histogram->buckets[i];
		value = middle_of(i);
	}
	return value < histogram->min   ? histogram->min
	       : value > histogram->max ? histogram->max
					: value;
}

struct latency
histogram_summary(const struct histogram *histogram)
{
	const uint64_t samples = histogram->samples, p99 = quantile(histogram, 990);

	return (struct latency){
		samples,
		{
			[LATENCY_MIN] = histogram->min,
			[LATENCY_MEAN] = samples ? llround(histogram->sum / (double)samples) : 0,
			[LATENCY_P50] = quantile(histogram, 500),
			[LATENCY_P90] = quantile(histogram, 900),
			[LATENCY_P99] = p99,
			[LATENCY_P999] = quantile(histogram, 999),
			[LATENCY_MAX] = histogram->max,
			[LATENCY_JITTER] = p99 - histogram->min,
		}};
}
