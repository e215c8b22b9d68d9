/* SPDX-License-Identifier: BSD-3-Clause */
#include "tuner.h"

/* The first lap of a trial still moves lines that the other kind of store left behind. */
#define TRIAL_LAPS 3

/* A new winner is soon tried again, in case it won by luck. Each further win doubles its rest. */
#define SHORTEST_REST 8
#define LONGEST_REST 256

/* Past 100 ns a line something else limits the rate, and cached stores have the lower latency. */
#define IDLE_COST 100000

static void
switch_stores(struct vecring_tuner *tuner, bool stream, bool on_trial)
{
	tuner->stream = stream;
	tuner->on_trial = on_trial;
	tuner->laps = 0;
	tuner->slow_laps = 0;
}

void
vecring_tuner_lap(struct vecring_tuner *tuner, uint64_t now)
{
	uint64_t elapsed = now - tuner->lap_start;

	tuner->costs[tuner->laps++ % 2] =
		elapsed / tuner->lines * 1000 + elapsed % tuner->lines * 1000 / tuner->lines;
	tuner->lap_start = now;
	tuner->lines = 0;
	if (tuner->laps < TRIAL_LAPS)
		return;

	/* Being preempted only ever makes a lap longer, so the shorter of two is the truer. */
	uint64_t cost = tuner->costs[0] < tuner->costs[1] ? tuner->costs[0] : tuner->costs[1];

	if (cost > IDLE_COST && !tuner->on_trial) {
		switch_stores(tuner, false, false);
	} else if (tuner->on_trial) {
		uint64_t stream_cost = tuner->stream ? cost : tuner->cost_to_beat;
		uint64_t cached_cost = tuner->stream ? tuner->cost_to_beat : cost;

		/* A tie means that the application sets the pace, and goes to cached stores. */
		bool stream = stream_cost + stream_cost / 32 < cached_cost;

		if (stream == tuner->stream || tuner->rest == 0)
			tuner->rest = SHORTEST_REST;
		else if (tuner->rest < LONGEST_REST)
			tuner->rest *= 2;
		tuner->cost_to_beat = stream ? stream_cost : cached_cost;
		switch_stores(tuner, stream, false);
	} else {
		/* Getting slower and staying so suggests that a CPU has moved. */
		tuner->slow_laps = cost > tuner->cost_to_beat * 5 / 4 ? tuner->slow_laps + 1 : 0;
		if (tuner->laps >= tuner->rest || tuner->slow_laps >= SHORTEST_REST) {
			tuner->cost_to_beat = cost;
			switch_stores(tuner, !tuner->stream, true);
		}
	}
}
