/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What --measure puts at the start of each payload. docs/measuring.md has the layout. It has 14
 * bytes so that a tagged UDP frame of 64 can carry it.
 */
#ifndef PKTGEN_STAMP_H
#define PKTGEN_STAMP_H

#include <stdbool.h>
#include <string.h>

#include <rte_byteorder.h>

#define STAMP_SIZE 14
#define STAMP_SEQUENCE 10 /* where that lies */
#define STAMP_MAGIC 0xc7a5ULL
#define STAMP_TIME_MASK ((1ULL << 40) - 1)
#define MAX_STREAMS 64
#define MAX_STREAM_NAME 64
#define MAX_RUNS (1U << 14)

struct stamp {
	uint32_t lane; /* the run, the stream and the sender's queue */
	uint32_t sequence;
	uint64_t time; /* CLOCK_MONOTONIC in nanoseconds, of which 40 bits are sent */
};

static inline uint32_t
stamp_lane(uint32_t run, unsigned int stream, unsigned int queue)
{
	return run << 10 | stream << 4 | queue;
}

static inline uint32_t
lane_run(uint32_t lane)
{
	return lane >> 10;
}

static inline unsigned int
lane_stream(uint32_t lane)
{
	return lane >> 4 & (MAX_STREAMS - 1);
}

/* Returns what it adds to a checksum. */
static inline uint64_t
stamp_write(uint8_t *at, struct stamp stamp)
{
	const uint64_t first = STAMP_MAGIC << 48 | (uint64_t)(stamp.lane >> 16) << 40 |
			       (stamp.time & STAMP_TIME_MASK);

	memcpy(at, &(rte_be64_t){rte_cpu_to_be_64(first)}, 8);
	memcpy(at + 8, &(rte_be16_t){rte_cpu_to_be_16(stamp.lane)}, 2);
	memcpy(at + STAMP_SEQUENCE, &(rte_be32_t){rte_cpu_to_be_32(stamp.sequence)}, 4);
	return (first >> 32) + (uint32_t)first + (uint16_t)stamp.lane + stamp.sequence;
}

static inline bool
stamp_read(const uint8_t *at, struct stamp *stamp)
{
	uint64_t first, last;

	memcpy(&first, at, 8);
	memcpy(&last, at + STAMP_SIZE - 8, 8);
	first = rte_be_to_cpu_64(first);
	last = rte_be_to_cpu_64(last);
	*stamp = (struct stamp){(first >> 40 & 0xff) << 16 | (last >> 32 & 0xffff), last,
				first & STAMP_TIME_MASK};
	return first >> 48 == STAMP_MAGIC;
}

#endif
