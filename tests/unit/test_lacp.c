/* SPDX-License-Identifier: BSD-3-Clause */

/* Two ends of LACP on a cable, in made-up time. */
#include "ports/bond/lacp.h"
#include "unit.h"
#include "util/clock.h"

#define STEP (10 * VN_MS)

struct cable {
	struct vn_lacp ends[2];
	bool carries[2]; /* from that end */
	unsigned int sent[2];
	uint64_t now;
};

static struct cable
plug_in(bool first_is_fast)
{
	struct cable cable = {.carries = {true, true}, .now = VN_SECOND};

	for (uint8_t end = 0; end < 2; end++)
		vn_lacp_start(&cable.ends[end], (uint8_t[6]){2, 0, 0, 0, 0, end}, 1, cable.now);
	vn_lacp_set_fast(&cable.ends[0], first_is_fast, cable.now);
	return cable;
}

static void
run(struct cable *cable, uint64_t time)
{
	for (const uint64_t until = cable->now + time; cable->now < until; cable->now += STEP) {
		for (int end = 0; end < 2; end++) {
			struct vn_lacp *own = &cable->ends[end];
			uint8_t frame[VN_LACPDU_LEN];

			vn_lacp_age(own, cable->now);
			vn_lacp_select(own, vn_lacp_has_partner(own));
			if (!vn_lacp_is_due(own, cable->now))
				continue;
			vn_lacp_write(own, own->actor.system, frame);
			vn_lacp_sent(own, cable->now);
			cable->sent[end]++;
			if (cable->carries[end])
				assert_true(vn_lacp_receive(&cable->ends[!end], frame, cable->now));
		}
	}
}

static bool
distributes(const struct cable *cable, int end)
{
	return cable->ends[end].actor.state & VN_LACP_DISTRIBUTING;
}

static void
each_end_sends_as_often_as_the_other_asks(void **state)
{
	struct cable cable = plug_in(true);

	run(&cable, 5 * STEP);
	assert_true(distributes(&cable, 0) && distributes(&cable, 1));
	run(&cable, 3 * VN_SECOND);
	cable.sent[0] = cable.sent[1] = 0;
	run(&cable, 120 * VN_SECOND);
	assert_int_equal(cable.sent[0], 4);
	assert_int_equal(cable.sent[1], 120);
}

static void
a_cable_that_carries_one_way_is_given_up_at_both_ends(void **state)
{
	struct cable cable = plug_in(false);

	run(&cable, 3 * VN_SECOND);
	cable.carries[1] = false;
	run(&cable, 85 * VN_SECOND);
	assert_true(distributes(&cable, 0));
	run(&cable, 10 * VN_SECOND);
	assert_false(distributes(&cable, 0) || distributes(&cable, 1) ||
		     vn_lacp_has_partner(&cable.ends[0]));
	cable.carries[1] = true;
	run(&cable, 2 * VN_SECOND);
	assert_true(distributes(&cable, 0) && distributes(&cable, 1));
}

static void
a_partner_is_excused_while_its_frames_may_have_been_lost_here(void **state)
{
	struct cable cable = plug_in(true);

	run(&cable, VN_SECOND);
	cable.carries[1] = false;
	for (int second = 0; second < 10; second++) {
		run(&cable, VN_SECOND);
		vn_lacp_excuse(&cable.ends[0], cable.now);
	}
	assert_true(distributes(&cable, 0));
	run(&cable, 3 * VN_SECOND + STEP);
	assert_false(distributes(&cable, 0));
}

static void
a_babbling_partner_gets_three_answers_a_second(void **state)
{
	struct cable cable = plug_in(true);
	uint64_t seed = fuzz_seed();

	for (int step = 0; step < 1000; step++) {
		uint8_t frame[VN_LACPDU_LEN];

		vn_lacp_write(&cable.ends[1], cable.ends[1].actor.system, frame);
		for (int changes = 0; changes < 4; changes++)
			frame[18 + random_below(&seed, 15)] = random_below(&seed, 256);
		vn_lacp_receive(&cable.ends[0], frame, cable.now);
		run(&cable, STEP);
	}
	assert_in_range(cable.sent[0], 20, 30);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_end_sends_as_often_as_the_other_asks),
		cmocka_unit_test(a_cable_that_carries_one_way_is_given_up_at_both_ends),
		cmocka_unit_test(a_partner_is_excused_while_its_frames_may_have_been_lost_here),
		cmocka_unit_test(a_babbling_partner_gets_three_answers_a_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
