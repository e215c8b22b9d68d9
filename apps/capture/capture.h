/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "filter/filter.h"
#include "writer.h"

/* What the tasks of one worker share, so that its records are in the order of their stamps. */
struct recorder {
	alignas(RTE_CACHE_LINE_SIZE) struct chunk *chunk;
	uint64_t flush_at;
	uint64_t last_stamp;
	uint8_t *flat; /* a chained frame in one piece, for the filter */
	_Atomic uint64_t seen, filtered, dropped;
};

struct capture {
	struct recorder recorders[RTE_MAX_LCORE];
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t claimed; /* towards "count" */

	char *path;
	uint64_t format, snap_length;
	uint64_t count; /* 0 for no limit */
	struct vn_filter *filter;
	uint64_t start_time;
	struct writer writer;
};

/* Add a task for each receive queue. */
int recorder_plan(struct vn_runtime *rt, struct capture *capture);

#endif
