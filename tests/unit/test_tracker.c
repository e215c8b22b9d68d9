/* SPDX-License-Identifier: BSD-3-Clause */
#include "measure/tracker.h"
#include "unit.h"

#define FRAMES 200000

static struct tracker *tracker;
static struct arrivals arrivals[MAX_STREAMS];

static int
set_up(void **state)
{
	tracker = calloc(1, sizeof(*tracker));
	tracker->run = NO_RUN;
	tracker->arrivals = memset(arrivals, 0, sizeof(arrivals));
	return 0;
}

static int
tear_down(void **state)
{
	free(tracker);
	return 0;
}

/* Through the wire format, as a receiver would have it. */
static void
arrive(uint32_t run, uint32_t lane, uint64_t sequence, uint64_t sent, uint64_t now)
{
	uint8_t bytes[STAMP_SIZE];
	struct stamp stamp;

	stamp_write(bytes, (struct stamp){lane, sequence, sent});
	assert_true(stamp_read(bytes, &stamp));
	tracker_add(tracker, run, &stamp, 1, now);
}

static void
agrees_with_a_simple_model_across_the_wrap(void **state)
{
	static bool seen[FRAMES];
	const uint64_t first = (1ULL << 32) - FRAMES / 2;
	uint64_t seed = fuzz_seed(), next = 0, received = 0, duplicated = 0, reordered = 0;

	for (uint32_t at = 0; at < FRAMES;
	     at += 1 + (random_below(&seed, 200) ? 0 : random_below(&seed, 300))) {
		const uint32_t back = at > 0 && random_below(&seed, 20) == 0
					      ? random_below(&seed, at < 60000 ? at : 60000)
					      : 0;
		const uint32_t number = at - back;

		arrive(ANY_RUN, 5, first + number, 0, 0);
		duplicated += seen[number];
		reordered += !seen[number] && number < next;
		received += !seen[number];
		seen[number] = true;
		next = number < next ? next : number + 1;
	}

	const struct tracked_lane *lane = tracker_find(tracker, 5);

	assert_true(duplicated > 1000 && reordered > 1000);
	assert_int_equal(lane->next, first + next);
	assert_int_equal(lane->received, received);
	assert_int_equal(lane->duplicated, duplicated);
	assert_int_equal(lane->reordered, reordered);
}

static void
an_old_gap_does_not_excuse_a_later_duplicate(void **state)
{
	for (uint32_t number = 1; number < 3 * TRACKER_WINDOW + 5; number++)
		arrive(ANY_RUN, 0, number, 0, 0);
	arrive(ANY_RUN, 0, 3 * TRACKER_WINDOW, 0, 0);
	assert_int_equal(tracker_find(tracker, 0)->duplicated, 1);
}

static void
a_new_run_starts_afresh_and_the_old_one_is_stray(void **state)
{
	const uint32_t old = stamp_lane(MAX_RUNS - 1, 63, 15), new = stamp_lane(0, 63, 15);

	arrive(lane_run(old), old, 9, 0, 5000);
	arrive(lane_run(new), old, 3, 0, 5000);
	arrive(lane_run(new), new, 0, 0, 70);
	assert_null(tracker_find(tracker, old));
	assert_int_equal(tracker->stray, 1);
	assert_int_equal(histogram_summary(&tracker->latency[63]).value[LATENCY_MAX], 70);
}

static void
latency_survives_weeks_of_uptime(void **state)
{
	const uint64_t weeks = 3000 * (STAMP_TIME_MASK + 1);

	arrive(ANY_RUN, 0, 0, weeks - 10, weeks + 20);
	arrive(ANY_RUN, 0, 1, weeks + 50, weeks + 20); /* from the future */

	const struct latency latency = histogram_summary(&tracker->latency[0]);

	assert_int_equal(latency.samples, 1);
	assert_int_equal(latency.value[LATENCY_P50], 30);
}

static void
only_a_new_frame_ends_a_gap(void **state)
{
	arrive(ANY_RUN, 0, 0, 90, 100);
	arrive(ANY_RUN, 0, 0, 90, 400);                   /* a copy */
	arrive(ANY_RUN, stamp_lane(0, 1, 0), 0, 90, 500); /* another stream's */
	arrivals[0].tag_at = 700;
	arrive(ANY_RUN, 0, 1, 690, 800);
	arrive(ANY_RUN, stamp_lane(0, 0, 1), 0, 720, 750); /* by another queue's earlier clock */
	arrive(ANY_RUN, 0, 2, 730, 900);
	assert_int_equal(arrivals[0].first, 100);
	assert_int_equal(arrivals[0].longest_gap, 700);
	assert_int_equal(arrivals[0].tagged, 30);
}

static void
percentiles_are_within_their_promise(void **state)
{
	for (uint64_t step = 1, stream = 0; step < 500000000; step *= 7, stream++) {
		struct histogram *histogram = &tracker->latency[stream];
		const uint64_t expected[] = {1, 0, 500, 900, 990, 999, 1000};

		for (uint64_t i = 1; i <= 1000; i++)
			histogram_add(histogram, i * step, 3);

		const struct latency latency = histogram_summary(histogram);

		assert_int_equal(latency.value[LATENCY_MEAN], (1001 * step + 1) / 2);
		for (size_t i = 0; i < LENGTH(expected); i++)
			if (expected[i])
				assert_in_range(latency.value[i] * 1000, expected[i] * step * 996,
						expected[i] * step * 1004);
	}
	histogram_add(&tracker->latency[63], (1ULL << HISTOGRAM_BITS) - 1, 1);
	assert_int_equal(tracker->latency[63].buckets[HISTOGRAM_BUCKETS - 1], 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(agrees_with_a_simple_model_across_the_wrap),
		TEST(an_old_gap_does_not_excuse_a_later_duplicate),
		TEST(a_new_run_starts_afresh_and_the_old_one_is_stray),
		TEST(latency_survives_weeks_of_uptime),
		TEST(only_a_new_frame_ends_a_gap),
		TEST(percentiles_are_within_their_promise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
