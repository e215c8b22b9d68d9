/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What one receive queue has seen of stamped frames. Each sending queue numbers a stream's frames
 * by itself, so several queues at either end cause no reordering of their own.
 *
 * Its worker writes, and any thread may read. Most of it is never touched, and so costs no memory.
 */
#ifndef PKTGEN_TRACKER_H
#define PKTGEN_TRACKER_H

#include <stdalign.h>

#include <rte_common.h>

#include "histogram.h"
#include "stamp.h"

#define TRACKER_LANES 1024
#define TRACKER_WINDOW 65536 /* a frame later than this many cannot be told from a duplicate */
#define ANY_RUN MAX_RUNS
#define NO_RUN (MAX_RUNS + 1)

struct tracked_lane {
	uint32_t lane;
	_Atomic uint64_t next; /* one past the highest sequence number, which does not wrap here */
	_Atomic uint64_t received, duplicated, reordered;
	_Atomic uint64_t sum; /* of the numbers received */
	uint64_t clean_from;  /* the sequence number from which "missing" has no old marks */
};

/* When a stream's frames came, on whichever queue. Times are 0 until one has. */
struct arrivals {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t first;
	_Atomic uint64_t last, longest_gap;
	/* The latency of the first frame that was sent at or after "tag_at", unless that is 0. */
	_Atomic uint64_t tag_at, tagged;
};

struct tracker {
	struct arrivals *arrivals; /* of each stream; all trackers share them */
	_Atomic uint32_t run;
	_Atomic uint32_t lane_count;
	_Atomic uint64_t stray, last_arrival;
	uint16_t index[2 * TRACKER_LANES]; /* a hash table of positions in "lanes", from 1 */
	struct tracked_lane lanes[TRACKER_LANES];
	struct histogram latency[MAX_STREAMS];
	uint64_t missing[TRACKER_LANES][TRACKER_WINDOW / 64];
};

/*
 * Account for stamps that arrived at "now". Those of another run than "run", unless that is
 * ANY_RUN, are stray. A new run clears all that the last one left.
 */
void tracker_add(struct tracker *tracker, uint32_t run, const struct stamp *stamps,
		 unsigned int count, uint64_t now);

/* NULL if it has not seen the lane. */
const struct tracked_lane *tracker_find(const struct tracker *tracker, uint32_t lane);

#endif
