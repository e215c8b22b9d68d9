/* SPDX-License-Identifier: BSD-3-Clause */

/* What the benchmarks have found. Rates and counts are for each sending port. */
#ifndef PKTGEN_RESULTS_H
#define PKTGEN_RESULTS_H

#include "settings.h"

#define LOSS_STEPS 10

/* Why a result is no higher. */
enum limit {
	LIMIT_DEVICE,    /* it lost frames */
	LIMIT_PUSH_BACK, /* it lost none, but made the sender wait */
	LIMIT_GENERATOR, /* we could not send, or receive, any faster */
	LIMIT_OFFERED,   /* the line rate, --rate, or the longest burst was reached */
};

struct loss_point {
	unsigned int percent; /* of the first point's rate */
	double pps, loss_percent;
};

struct size_result {
	struct sizes sizes;
	uint32_t size; /* for IMIX, the mean */
	bool imix;
	double bits;   /* of a mean frame on the wire */
	char name[16]; /* such as "64 B" */

	unsigned int done; /* the tests that have a result */
	double max_pps;    /* the most that was offered; 0 until known */
	bool paced;        /* that is a set rate, and not just the most that the port took */
	bool at_line_rate;
	double reached_pps; /* what the last trial at the top did send */
	double pps;
	bool any_returned;
	enum limit limit;
	struct latency latency; /* of every frame of every trial */
	uint64_t tagged;        /* the mean latency of one frame from the middle of each, or 0 */
	enum limit loss_limit;  /* of the first point's rate */
	unsigned int loss_count;
	struct loss_point loss[LOSS_STEPS];
	uint64_t burst; /* the mean of the searches */
	double burst_deviation;
	enum limit burst_limit;
};

struct rfc2544 {
	const struct rfc2544_settings *settings;
	const struct streams *streams;
	char *const *argv;
	unsigned int size_count;
	struct size_result results[SIZES_MAX_ITEMS];
	bool complete;
};

extern const char *const limit_names[];

static inline double
wire_gbps(const struct size_result *result)
{
	return result->pps * result->bits / 1e9;
}

void rfc2544_begin(struct rfc2544 *rfc2544, const struct rfc2544_settings *settings,
		   const struct streams *streams, char *const *argv);

enum column {
	COLUMN_SIZE,
	COLUMN_PPS,
	COLUMN_BITS,
	COLUMN_LIMIT,
	COLUMN_TAGGED,
	COLUMN_MEAN,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_BURST,
	COLUMN_BURST_LIMIT,
	COLUMNS,
};

struct cell {
	char text[32];
};

/* The table, as the log and the page both show it. */
extern const char *const column_names[COLUMNS];
struct cell result_cell(const struct size_result *result, enum column column);
bool rfc2544_generator_was_limit(const struct rfc2544 *rfc2544);

#endif
