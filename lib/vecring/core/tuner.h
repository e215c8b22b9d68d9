/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * store=auto: which kind of store moves more?
 *
 * Cached stores win while the two CPUs share a cache, and non-temporal ones when they do not. A
 * scheduler or hypervisor can change that at any time, and it is the slower end that sets the
 * rate. So the producer times whole laps of the ring, which include any waiting for the consumer,
 * and now and then runs a few laps the other way to compare.
 */
#ifndef VECRING_TUNER_H
#define VECRING_TUNER_H

#include <stdbool.h>
#include <stdint.h>

#include "config.h"
#include "util/clock.h"

struct vecring_tuner {
	bool stream; /* the answer */
	bool fixed;
	bool on_trial;
	uint32_t lines; /* written in this lap */
	uint32_t laps;  /* since the kind of store last changed, or a trial ended */
	uint32_t rest;  /* laps from one trial to the next */
	uint32_t slow_laps;
	uint64_t lap_start;
	uint64_t costs[2]; /* of the last two laps, in picoseconds per line */
	uint64_t cost_to_beat;
};

/* A lap is this long whatever the ring's size, so that small rings are not timed too finely. */
#define VECRING_TUNER_LAP 32768U

/* Account for a finished lap. "now" is in nanoseconds. */
void vecring_tuner_lap(struct vecring_tuner *tuner, uint64_t now);

static inline struct vecring_tuner
vecring_tuner_make(enum vecring_store store)
{
	return (struct vecring_tuner){.stream = store == VECRING_STORE_STREAM,
				      .fixed = store != VECRING_STORE_AUTO};
}

/* Count the lines of a burst. */
static inline void
vecring_tuner_add(struct vecring_tuner *tuner, uint32_t lines, uint32_t ring_lines)
{
	tuner->lines += lines;
	if (!tuner->fixed && tuner->lines >= VECRING_TUNER_LAP && tuner->lines >= ring_lines)
		vecring_tuner_lap(tuner, vn_now());
}

#endif
