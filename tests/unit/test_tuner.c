/* SPDX-License-Identifier: BSD-3-Clause */
#include "unit.h"
#include "vecring/core/tuner.h"

struct model {
	struct vecring_tuner tuner;
	uint64_t now;
	unsigned int laps;
};

/* Run 2000 laps at these nanoseconds per line. Returns the share that streamed, in per cent. */
static unsigned int
run(struct model *model, double cached, double stream, unsigned int preempt_every)
{
	unsigned int streamed = 0;

	for (int lap = 0; lap < 2000; lap++) {
		model->tuner.lines = VECRING_TUNER_LAP;
		streamed += model->tuner.stream;
		model->now +=
			(uint64_t)((model->tuner.stream ? stream : cached) * VECRING_TUNER_LAP);
		if (preempt_every && ++model->laps % preempt_every == 0)
			model->now += 4000000;
		vecring_tuner_lap(&model->tuner, model->now);
	}
	return streamed / 20;
}

static void
it_follows_whichever_is_faster(void **state)
{
	struct model model = {0};

	assert_in_range(run(&model, 10, 18, 0), 0, 5);
	assert_in_range(run(&model, 25, 18, 0), 95, 100);
	assert_in_range(run(&model, 10, 18, 0), 0, 15);
}

static void
preemption_does_not_mislead_it(void **state)
{
	struct model model = {0};

	assert_in_range(run(&model, 10, 12, 7), 0, 5);
	assert_in_range(run(&model, 12, 10, 7), 90, 100);
}

static void
a_link_that_is_not_the_limit_uses_cached_stores(void **state)
{
	struct model model = {.tuner = {.stream = true}};

	assert_in_range(run(&model, 50, 50, 0), 0, 10);
	/* One frame going back and forth: streaming is so slow that it looks idle. */
	assert_in_range(run(&model, 90, 400, 0), 0, 3);
	assert_int_equal(run(&model, 5000, 1000, 0), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_follows_whichever_is_faster),
		cmocka_unit_test(preemption_does_not_mislead_it),
		cmocka_unit_test(a_link_that_is_not_the_limit_uses_cached_stores),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
