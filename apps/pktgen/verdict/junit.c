/* SPDX-License-Identifier: BSD-3-Clause */
#include "junit.h"

#include <jansson.h>

#include "markup.h"
#include "verdict.h"

struct suite {
	const char *name;
	double seconds;
};

static void
print_attribute(const char *name, const char *value, FILE *stream)
{
	fprintf(stream, " %s=\"", name);
	markup_print(value, stream);
	fputc('"', stream);
}

/* "problem" is the element for a case that did not pass, or NULL. */
static void
print_case(const struct suite *suite, const char *name, const char *problem, const char *detail,
	   FILE *stream)
{
	const char *element = problem ?: "system-out";

	fputs("<testcase", stream);
	print_attribute("classname", suite->name, stream);
	print_attribute("name", name, stream);
	fprintf(stream, "><%s", element);
	if (problem)
		print_attribute("message", detail, stream);
	fputc('>', stream);
	markup_print(detail, stream);
	fprintf(stream, "</%s></testcase>\n", element);
}

static const char *
text_of(const json_t *check, const char *key)
{
	return json_string_value(json_object_get(check, key));
}

static void
print_suite(const void *context, FILE *stream)
{
	const struct suite *suite = context;
	const char *failure = verdict_failure();
	size_t index, missed = 0;
	const json_t *check;

	json_array_foreach (verdict_checks(), index, check)
		missed += json_is_false(json_object_get(check, "met"));
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite", stream);
	print_attribute("name", suite->name, stream);
	fprintf(stream, " tests=\"%zu\" failures=\"%zu\" errors=\"%d\" time=\"%.3f\">\n",
		1 + json_array_size(verdict_checks()), missed, failure != NULL, suite->seconds);
	print_case(suite, "the run", failure ? "error" : NULL, failure ?: "it was completed",
		   stream);
	json_array_foreach (verdict_checks(), index, check) {
		char name[256];

		snprintf(name, sizeof(name), "%s: %s", text_of(check, "subject"),
			 text_of(check, "limit"));
		print_case(suite, name,
			   json_is_true(json_object_get(check, "met")) ? NULL : "failure",
			   text_of(check, "detail"), stream);
	}
	fputs("</testsuite>\n</testsuites>\n", stream);
}

int
junit_write(struct vn_output file, const char *dut, double seconds)
{
	return markup_write(file, print_suite, &(struct suite){dut ?: "vecnet-pktgen", seconds});
}
