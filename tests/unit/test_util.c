/* SPDX-License-Identifier: BSD-3-Clause */
#include "unit.h"
#include "util/error.h"
#include "util/scan.h"
#include "util/text.h"

static void
an_error_keeps_its_code_keys_and_text(void **state)
{
	const int section = 0;
	int ret = vn_fail(VN_FULL, &section, "lines queues", "room for %d", 3);

	assert_true(vn_is_bad_input(ret));
	assert_string_equal(vn_error_name(ret), "full");
	assert_ptr_equal(vn_last_error()->section, &section);
	assert_string_equal(vn_last_error()->keys, "lines queues");
	assert_string_equal(vn_last_error()->text, "room for 3");

	ret = vn_failure("it broke");
	assert_false(vn_is_bad_input(ret));
	assert_string_equal(vn_last_error()->keys, "");
	assert_int_equal(vn_error_blame(0, NULL, "csv"), 0);
	assert_string_equal(vn_last_error()->keys, "");
	assert_int_equal(vn_error_blame(ret, NULL, "json"), ret);
	assert_string_equal(vn_last_error()->keys, "json");
}

static void
lists_of_cpus(void **state)
{
	static const char *const bad[] = {"", "1,", "3-2", "-1", "1-", "1024", "1;2", "0x1"};
	cpu_set_t cpus;

	assert_true(vn_scan_cpus("2, 4-6,1023", &cpus));
	assert_int_equal(CPU_COUNT(&cpus), 5);
	assert_true(CPU_ISSET(5, &cpus) && CPU_ISSET(1023, &cpus) && !CPU_ISSET(3, &cpus));
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_false(vn_scan_cpus(bad[i], &cpus));
}

static void
numbers_and_tuples(void **state)
{
	static const char *const bad[] = {"-1", "+1", "0x10", "inf", "nan", "1e999", ".", ""};
	const char *text = "(0, 0x10) ,(1,2,3)";
	unsigned long numbers[2];
	double number;

	assert_string_equal(vn_scan_decimal(".5e1Mpps", &number), "Mpps");
	assert_true(number == 5);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_null(vn_scan_decimal(bad[i], &number));
	assert_int_equal(vn_scan_tuple(&text, numbers, LENGTH(numbers)), 2);
	assert_int_equal(numbers[1], 16);
	assert_string_equal(text, "(1,2,3)");
	assert_int_equal(vn_scan_tuple(&text, numbers, LENGTH(numbers)), 0);
}

static void
text_stays_text(void **state)
{
	char key[] = "Max_Peer queues", text[] = "a\033[2J\xc2\x9b\n\xc3\xa9";

	vn_normalise_key(key);
	assert_string_equal(key, "max-peer-queues");
	vn_make_printable(text, "\n");
	assert_string_equal(text, "a?[2J??\n\xc3\xa9");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_keeps_its_code_keys_and_text),
		cmocka_unit_test(lists_of_cpus),
		cmocka_unit_test(numbers_and_tuples),
		cmocka_unit_test(text_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
