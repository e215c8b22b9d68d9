/* SPDX-License-Identifier: BSD-3-Clause */
#include "stats/stats.h"
#include "unit.h"

VN_DROP_REASON(drop_first, "first");
VN_DROP_REASON(drop_second, "second");

static uint64_t dropped, seen;

static void
add_drops(const struct vn_source *source, uint64_t *counts)
{
	counts[drop_second] += dropped;
}

static void
read_seen(const struct vn_group *group, uint64_t *values)
{
	values[1] += seen;
}

static uint64_t
drops_of(const struct vn_stats *stats)
{
	struct vn_snapshot snapshot;

	vn_stats_read(stats, &snapshot);
	return vn_snapshot_drops(&snapshot);
}

static void
a_reason_has_one_counter(void **state)
{
	assert_int_equal(vn_counter_count, VN_FIRST_DROP + 2);
	assert_int_not_equal(drop_first, drop_second);
	assert_string_equal(vn_counter_names[drop_second], "second");
	assert_int_equal(vn_drop_register("first"), drop_first);
}

static void
counts_outlast_their_source_and_never_wrap(void **state)
{
	struct vn_source a = {.add = add_drops}, b = a;
	struct vn_stats stats;

	vn_stats_init(&stats);
	vn_stats_add_source(&stats, &a);
	vn_stats_add_source(&stats, &b);
	dropped = 5;
	assert_int_equal(drops_of(&stats), 10);
	vn_stats_remove_source(&stats, &a);
	dropped = 7;
	assert_int_equal(drops_of(&stats), 12);
	vn_stats_zero(&stats);
	dropped = 8;
	assert_int_equal(drops_of(&stats), 1);
	dropped = 0;
	assert_int_equal(drops_of(&stats), 0);
}

static void
groups_are_zeroed_and_removed(void **state)
{
	struct vn_group groups[3] = {{.read = read_seen}, {.read = read_seen}, {.read = read_seen}};
	uint64_t values[VN_GROUP_SIZE];
	struct vn_stats stats;
	unsigned int count = 0;

	vn_stats_init(&stats);
	vn_stats_add_group(&stats, &groups[0]);
	vn_stats_add_group(&stats, &groups[1]);
	seen = 4;
	vn_stats_zero(&stats);
	vn_stats_remove_group(&stats, &groups[1]);
	vn_stats_add_group(&stats, &groups[2]);
	seen = 10;
	VN_FOREACH_GROUP (group, &stats) {
		assert_ptr_equal(group, count == 0 ? &groups[0] : &groups[2]);
		vn_group_read(group, values);
		assert_int_equal(values[1], count++ == 0 ? 6 : 10);
	}
	assert_int_equal(count, 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reason_has_one_counter),
		cmocka_unit_test(counts_outlast_their_source_and_never_wrap),
		cmocka_unit_test(groups_are_zeroed_and_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
