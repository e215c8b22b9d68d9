/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "vecring/core/config.h"

static struct vecring_config config;
static struct vecring_error error;

static void
every_argument_is_read(void **state)
{
	assert_int_equal(
		vecring_config_parse(
			&config,
			"domain=d.1, Link = l_2 ,master,mac=02-00-00-00-0A-ff,"
			"socket=0,dir=/a b,queue=64,isa=SSE,store=stream,"
			"owner=root,group=12345,mode=0640,"
			"speed=2.5G,peer_mac=02:00:00:00:00:02,max-peer-queues=3,max-peer-memory=1.5 MiB,",
			&error),
		0);
	assert_string_equal(config.domain, "d.1");
	assert_string_equal(config.link, "l_2");
	assert_string_equal(config.dir, "/a b");
	assert_true(config.master && config.has_mac);
	assert_memory_equal(config.mac, "\x02\0\0\0\x0a\xff", 6);
	assert_int_equal(config.node, 0);
	assert_int_equal(config.lines, 64);
	assert_int_equal(config.isa, VECRING_ISA_SSE);
	assert_int_equal(config.store, VECRING_STORE_STREAM);
	assert_int_equal(config.owner, 0);
	assert_int_equal(config.group, 12345);
	assert_int_equal(config.mode, 0640);
	assert_int_equal(config.speed, 2500);
	assert_true(config.has_peer_mac);
	assert_memory_equal(config.peer_mac, "\x02\0\0\0\0\x02", 6);
	assert_int_equal(config.max_peer_rings, 3);
	assert_int_equal(config.max_peer_lines, 1536 * 1024 / 64);
}

static void
the_directory_comes_from_argument_environment_or_default(void **state)
{
	unsetenv("VECRING_DIR");
	vecring_config_parse(&config, "domain=d,link=l", &error);
	assert_string_equal(config.dir, "/run/vecring");
	assert_false(config.master);
	setenv("VECRING_DIR", "/from/environment", 1);
	vecring_config_parse(&config, "domain=d,link=l", &error);
	assert_string_equal(config.dir, "/from/environment");
	vecring_config_parse(&config, "domain=d,link=l,dir=/given", &error);
	assert_string_equal(config.dir, "/given");
}

static void
a_bad_argument_is_named_with_its_fix(void **state)
{
	static const char *const cases[][2] = {
		{"link=..", "bad link '..'"},
		{"link=a/b", "bad link 'a/b'"},
		{"link=a..b", "bad link"},
		{"link=", "bad link"},
		{"link", "bad link"},
		{"domain=.hidden", "bad domain"},
		{"link=0123456789012345678901234567890123456789012345678901234567890123",
		 "1 to 63"},
		{"master=maybe", "true or false"},
		{"mac=02:00:00:00:00", "bad mac"},
		{"mac=02:00:00:00:00:011", "bad mac"},
		{"mac=01:00:00:00:00:01", "unicast"},
		{"mac=00:00:00:00:00:00", "unicast"},
		{"socket=-1", "bad socket"},
		{"socket=999", "NUMA node that this machine has"},
		{"lines=100", "power of two"},
		{"lines=32", "power of two"},
		{"lines=18446744073709551680", "power of two"},
		{"isa=neon", "auto, sse, avx2 or avx512"},
		{"store=fast", "auto, stream or cached"},
		{"owner=no-such-user", "bad owner"},
		{"group=no-such-group", "bad group"},
		{"mode=0999", "octal"},
		{"speed=0", "10000 or 10G"},
		{"speed=1.5", "whole Mbit/s"},
		{"speed=10Gb.", "bad speed"},
		{"speed=99999999999999999999999", "1 to 1600000"},
		{"master,peer-mac=ff:ff:ff:ff:ff:ff", "unicast"},
		{"peer-mac=02:00:00:00:00:02", "add master"},
		{"master,mac=02:00:00:00:00:02,peer-mac=02:00:00:00:00:02", "the same as mac"},
		{"max-peer-queues=0", "1 to 64"},
		{"max-peer-queues=65", "1 to 64"},
		{"max-peer-memory=16", "4k or more"},
		{"max-peer-memory=1.2.3m", "bad max-peer-memory"},
		{"colour=red", "unknown device argument 'colour'"},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		char arguments[256];

		snprintf(arguments, sizeof(arguments), "domain=d,link=l,%s", cases[i][0]);
		assert_int_equal(vecring_config_parse(&config, arguments, &error), -EINVAL);
		if (!strstr(error.text, cases[i][1]) || !strstr(error.text, "use "))
			fail_msg("%s gave: %s", cases[i][0], error.text);
	}
	assert_int_equal(vecring_config_parse(&config, "domain=d", &error), -EINVAL);
	assert_non_null(strstr(error.text, "no link"));
}

static void
a_port_name_expands_to_arguments(void **state)
{
	char arguments[32];

	assert_int_equal(
		vecring_config_expand(arguments, sizeof(arguments), "vecring:d/l,master", &error),
		0);
	assert_string_equal(arguments, "domain=d,link=l,master");
	assert_int_equal(
		vecring_config_expand(arguments, sizeof(arguments), "vecring:d,dir=/x", &error),
		-EINVAL);
	assert_int_equal(vecring_config_expand(arguments, 22, "vecring:d/l,master", &error),
			 -EINVAL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_argument_is_read),
		cmocka_unit_test(the_directory_comes_from_argument_environment_or_default),
		cmocka_unit_test(a_bad_argument_is_named_with_its_fix),
		cmocka_unit_test(a_port_name_expands_to_arguments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
