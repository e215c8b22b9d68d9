/* SPDX-License-Identifier: BSD-3-Clause */
#include "tracker.h"

#include <rte_branch_prediction.h>

static void
clear(struct tracker *tracker, uint32_t run)
{
	const uint32_t count = atomic_exchange(&tracker->lane_count, 0);

	for (uint32_t i = 0; i < count; i++) {
		struct histogram *latency = &tracker->latency[lane_stream(tracker->lanes[i].lane)];

		if (tracker->lanes[i].clean_from > 0)
			memset(tracker->missing[i], 0, sizeof(tracker->missing[i]));
		if (latency->samples > 0)
			memset(latency, 0, sizeof(*latency));
	}
	memset(tracker->index, 0, sizeof(tracker->index));
	tracker->run = run;
}

/* Where the lane is in the index, or would be. */
static unsigned int
slot_of(const struct tracker *tracker, uint32_t lane)
{
	unsigned int slot = (lane * 0x9e3779b1U >> 16) % RTE_DIM(tracker->index);

	while (tracker->index[slot] && tracker->lanes[tracker->index[slot] - 1].lane != lane)
		slot = (slot + 1) % RTE_DIM(tracker->index);
	return slot;
}

const struct tracked_lane *
tracker_find(const struct tracker *tracker, uint32_t lane)
{
	const unsigned int position = tracker->index[slot_of(tracker, lane)];

	return position ? &tracker->lanes[position - 1] : NULL;
}

static struct tracked_lane *
find_or_add(struct tracker *tracker, uint32_t lane)
{
	uint16_t *position = &tracker->index[slot_of(tracker, lane)];

	if (unlikely(*position == 0)) {
		if (tracker->lane_count == TRACKER_LANES)
			return NULL;
		tracker->lanes[tracker->lane_count] = (struct tracked_lane){.lane = lane};
		*position = ++tracker->lane_count;
	}
	return &tracker->lanes[*position - 1];
}

/* Set or clear the mark of one sequence number. Returns what it was. */
static bool
mark(uint64_t *missing, uint64_t sequence, bool on)
{
	uint64_t *word = &missing[sequence % TRACKER_WINDOW / 64];
	const uint64_t bit = 1ULL << sequence % 64, before = *word;

	*word = on ? before | bit : before & ~bit;
	return before & bit;
}

static void
mark_gap(uint64_t *missing, uint64_t from, uint64_t to)
{
	for (from = RTE_MAX(from, to - RTE_MIN(to, (uint64_t)TRACKER_WINDOW)); from < to; from++) {
		if (from % 64 != 0 || to - from < 64) {
			mark(missing, from, true);
		} else {
			missing[from % TRACKER_WINDOW / 64] = UINT64_MAX;
			from += 63;
		}
	}
}

/* A frame after a gap, or out of order. Returns false for a duplicate. */
static bool
add_unexpected(struct tracked_lane *lane, uint64_t *missing, uint32_t sequence)
{
	const uint64_t next = lane->next;
	const uint32_t behind = (uint32_t)next - sequence;

	if (behind == 0 || behind > INT32_MAX || behind > next) {
		const uint64_t number = next + (uint32_t)-behind;

		mark_gap(missing, next, number);
		mark(missing, number, false);
		if (number != next)
			lane->clean_from = number + TRACKER_WINDOW;
		vn_count(&lane->next, number + 1 - next);
		vn_count(&lane->sum, number);
		return true;
	}
	if (behind <= TRACKER_WINDOW && !mark(missing, next - behind, false)) {
		vn_count(&lane->duplicated, 1);
		return false;
	}
	vn_count(&lane->reordered, 1);
	vn_count(&lane->sum, next - behind);
	return true;
}

/* Stamps of one burst of one sender. Returns how many frames are new. */
static unsigned int
add_group(struct tracker *tracker, struct tracked_lane *lane, const struct stamp *stamps,
	  unsigned int count)
{
	const uint64_t next = lane->next;
	unsigned int fresh = 0;

	while (next >= lane->clean_from && fresh < count &&
	       stamps[fresh].sequence == (uint32_t)(next + fresh))
		fresh++;
	vn_count(&lane->next, fresh);
	vn_count(&lane->sum, fresh * next + fresh * (fresh - 1) / 2);
	for (unsigned int i = fresh; i < count; i++)
		fresh += add_unexpected(lane, tracker->missing[lane - tracker->lanes],
					stamps[i].sequence);
	vn_count(&lane->received, fresh);
	return fresh;
}

/* Another queue may have a later time already, and then this frame ends no gap. */
static void
note_arrival(struct arrivals *arrivals, uint64_t now)
{
	uint64_t last = arrivals->last, longest = arrivals->longest_gap;

	do {
		if (last >= now)
			return;
	} while (!atomic_compare_exchange_weak(&arrivals->last, &last, now));
	if (unlikely(last == 0)) {
		arrivals->first = now;
		return;
	}
	while (unlikely(now - last > longest) &&
	       !atomic_compare_exchange_weak(&arrivals->longest_gap, &longest, now - last))
		;
}

static void
note_latency(struct tracker *tracker, unsigned int stream, uint64_t latency, unsigned int frames,
	     uint64_t now)
{
	struct arrivals *arrivals = &tracker->arrivals[stream];

	histogram_add(&tracker->latency[stream], latency, frames);
	if (unlikely(arrivals->tag_at) && !arrivals->tagged && now - latency >= arrivals->tag_at)
		arrivals->tagged = latency;
}

void
tracker_add(struct tracker *tracker, uint32_t run, const struct stamp *stamps, unsigned int count,
	    uint64_t now)
{
	if (unlikely(tracker->run != run) && run != NO_RUN)
		clear(tracker, run);
	for (unsigned int first = 0, end; first < count; first = end) {
		const struct stamp stamp = stamps[first];
		const uint64_t latency = (now - stamp.time) & STAMP_TIME_MASK;
		struct tracked_lane *lane = run == ANY_RUN || run == lane_run(stamp.lane)
						    ? find_or_add(tracker, stamp.lane)
						    : NULL;

		for (end = first + 1; end < count && stamps[end].lane == stamp.lane &&
				      stamps[end].time == stamp.time;)
			end++;
		if (unlikely(!lane)) {
			vn_count(&tracker->stray, end - first);
			continue;
		}

		const unsigned int fresh = add_group(tracker, lane, stamps + first, end - first);

		atomic_store_explicit(&tracker->last_arrival, now, memory_order_relaxed);
		if (fresh > 0)
			note_arrival(&tracker->arrivals[lane_stream(stamp.lane)], now);
		/* A stamp from the future is from another machine's clock. */
		if (fresh > 0 && latency >> HISTOGRAM_BITS == 0)
			note_latency(tracker, lane_stream(stamp.lane), latency, fresh, now);
	}
}
