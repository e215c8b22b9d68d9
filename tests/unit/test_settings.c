/* SPDX-License-Identifier: BSD-3-Clause */

/* lib/config: values with their locations, and changing a port's keys. */
#include <string.h>
#include <unistd.h>

#include "config/cmdline.h"
#include "config/edit.h"
#include "unit.h"

struct fields {
	uint64_t count, vlan, trunks;
	bool on;
};

static bool
parse_trunk(struct vn_value *value)
{
	++*(uint64_t *)value->field;
	return value->adds = true;
}

static const struct vn_option options[] = {
	{"count", 'c', "N", "", vn_parse_number, offsetof(struct fields, count), 0, 100},
	{"vlan", 0, "ID", "use trunk", vn_parse_number, offsetof(struct fields, vlan), 0, 4094},
	{"trunk", 0, "LIST", NULL, parse_trunk, offsetof(struct fields, trunks), 0, 0},
	{"allow", 0, "EXPRESSION", NULL, parse_trunk, offsetof(struct fields, trunks), 0, 0},
	{"turn-on", 0, NULL, NULL, vn_parse_bool, offsetof(struct fields, on), 0, 0},
	{0},
};

static char logged[4096], path[32];
static FILE *log_copy;

/* What has been logged since the last call, with "F" for the file. */
static const char *
take_log(void)
{
	static char text[sizeof(logged)];
	char *end = text;

	fputc('\0', log_copy);
	rewind(log_copy);
	for (const char *at = logged; *at != '\0';) {
		const bool is_path = strncmp(at, path, strlen(path)) == 0;

		*end++ = is_path ? 'F' : *at;
		at += is_path ? strlen(path) : 1;
	}
	*end = '\0';
	return text;
}

/* They are never freed, so each test keeps its own for LeakSanitizer to find. */
static int
read_settings(struct vn_settings *settings, struct fields *fields, const char *file,
	      const char *word)
{
	static const struct vn_schema schema = {.name = "test", .options = options};
	const char *argv[] = {"test", "--conf", path, word, NULL};
	FILE *stream = fopen(path, "we");

	fputs(file, stream);
	fclose(stream);
	vn_settings_init(settings, &schema, fields);
	return vn_cmdline_read(settings, word ? 4 : 3, (char **)argv);
}

static void
each_overridden_line_is_named(void **state)
{
	static struct vn_settings settings;
	struct fields fields = {0};

	assert_int_equal(
		read_settings(&settings, &fields,
			      "count = 1\ntrunk = 1\nvlan = 5\ncount = 2\ntrunk = 2\nvlan = 5",
			      "-c3"),
		0);
	assert_int_equal(fields.count, 3);
	assert_int_equal(fields.trunks, 2);
	assert_string_equal(take_log(),
			    "F:1: ignoring count, since line 4 sets it too\n"
			    "F:4: ignoring count, since the command line sets it too\n");
}

static void
an_error_is_located_by_its_keys_and_not_its_text(void **state)
{
	static struct vn_settings settings;
	const struct vn_section *port;

	assert_int_equal(read_settings(&settings, &(struct fields){0},
				       "count = 1\nvlan = 2\n[port]\nSome_Key = 1\ndevice = a,b",
				       NULL),
			 0);
	port = settings.ports.section[0];
	assert_string_equal(port->text, "a,b,some_key=1");

	vn_settings_locate(&settings, &(struct vn_error){.keys = "vlan", .text = "--count is bad"});
	assert_string_equal(take_log(), "F:2: see the key 'vlan'\n");
	vn_settings_locate(&settings, &(struct vn_error){.section = port, .keys = "some-key b"});
	assert_string_equal(take_log(), "F:5: see the key 'b'\nF:4: see the key 'some-key'\n");
	vn_settings_locate(&settings, &(struct vn_error){.section = port, .keys = "count"});
	assert_string_equal(take_log(), "F:1: see the key 'count'\nF:5: see the key 'device'\n");
}

static void
a_ports_keys_are_parsed_and_the_rest_is_kept_as_written(void **state)
{
	struct vn_section *port = vn_section_of_port("dev,a=[1,2], Trunk = 1,2, 3,Turn_On,,B= x",
						     "-i", (struct vn_location){0});
	struct fields fields = {0};
	char rest[32];

	assert_int_equal(vn_section_parse(port, options, &fields), 0);
	assert_int_equal(fields.trunks, 3);
	assert_true(fields.on);
	assert_true(vn_section_rest(port, rest, sizeof(rest)));
	assert_string_equal(rest, "a=[1,2],,B= x");
	assert_false(vn_section_rest(port, rest, 13));

	assert_true(vn_section_add_words(port, "vlan=1,2", (struct vn_location){path, 9}));
	assert_int_equal(vn_section_parse(port, options, &fields), -VN_INVALID);
	assert_string_equal(vn_last_error()->keys, "vlan");
	assert_int_equal(fields.trunks, 3);
	assert_true(strncmp(take_log(), "F:9: ", 5) == 0);
	vn_section_free(port);
}

/* It takes the section, and returns one made from the text. */
static struct vn_section *
expect_text(struct vn_section *port, const char *expected)
{
	char *text;

	assert_int_equal(vn_section_parse(port, options, &(struct fields){0}), 0);
	text = vn_section_text(port);
	assert_string_equal(text, expected);
	vn_section_free(port);
	port = vn_section_of_port(text, "", (struct vn_location){0});
	free(text);
	assert_int_equal(vn_section_parse(port, options, &(struct fields){0}), 0);
	return port;
}

static struct vn_section *
replaced(struct vn_section *port, const char *key, const char *value)
{
	struct vn_section *copy = vn_section_copy(port);

	vn_section_free(port);
	return vn_section_replace(copy, key, value);
}

static void
keys_are_replaced_whole_and_the_text_gives_the_same_port(void **state)
{
	struct vn_section *port = vn_section_of_port(
		"a,trunk=1,fd00::1,vlan=3,X_y=[1],VLAN=4,trunk=::2,turn-on,allow=b,vlan=5", "",
		(struct vn_location){0});

	port = expect_text(port, "a,X_y=[1],trunk=1,fd00::1,::2,vlan=4,turn-on,allow=b,vlan=5");
	port = expect_text(replaced(port, "trunk", "7,8"),
			   "a,X_y=[1],vlan=4,turn-on,trunk=7,8,allow=b,vlan=5");
	port = expect_text(replaced(port, "allow", NULL), "a,X_y=[1],vlan=4,turn-on,trunk=7,8");
	assert_null(vn_section_value(port, "allow"));
	vn_section_free(port);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_overridden_line_is_named),
		cmocka_unit_test(an_error_is_located_by_its_keys_and_not_its_text),
		cmocka_unit_test(a_ports_keys_are_parsed_and_the_rest_is_kept_as_written),
		cmocka_unit_test(keys_are_replaced_whole_and_the_text_gives_the_same_port),
	};
	int failed;

	sprintf(path, "/tmp/vecnet-conf-XXXXXX");
	close(mkstemp(path));
	log_copy = fmemopen(logged, sizeof(logged), "w");
	vn_log_copy_to(log_copy);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	return failed;
}
