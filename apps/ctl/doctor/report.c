/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdarg.h>

#include "doctor.h"

static const char *const result_names[RESULT_COUNT] = {"ok", "warn", "fail"};

/* Sysfs and proc speak ASCII. Other bytes would upset a terminal, or be no valid JSON. */
static json_t *
plain_text(const char *format, va_list arguments)
{
	char text[8192];

	vsnprintf(text, sizeof(text), format, arguments);
	for (char *at = text; *at != '\0'; at++)
		if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
			*at = '?';
	return json_string(text);
}

__attribute__((format(printf, 1, 2))) static json_t *
plain(const char *format, ...)
{
	va_list arguments;
	json_t *text;

	va_start(arguments, format);
	text = plain_text(format, arguments);
	va_end(arguments);
	return text;
}

void
begin_check(struct report *report, const char *check, const char *subject)
{
	report->check = check;
	snprintf(report->subject, sizeof(report->subject), "%s", subject ?: "host");
}

void
found(struct report *report, enum result result, const char *format, ...)
{
	va_list arguments;

	report->count[result]++;
	va_start(arguments, format);
	json_array_append_new(report->findings,
			      json_pack("{s:s, s:o, s:s, s:o, s:n}", "check", report->check,
					"subject", plain("%s", report->subject), "result",
					result_names[result], "found",
					plain_text(format, arguments), "fix"));
	va_end(arguments);
}

void
advise(struct report *report, const char *format, ...)
{
	json_t *last = json_array_get(report->findings, json_array_size(report->findings) - 1);
	va_list arguments;

	va_start(arguments, format);
	json_object_set_new(last, "fix", plain_text(format, arguments));
	va_end(arguments);
}

void
print_report(const struct report *report, bool json)
{
	const unsigned int ok = report->count[RESULT_OK], warn = report->count[RESULT_WARN],
			   failed = report->count[RESULT_FAIL];
	enum result worst = RESULT_FAIL;
	json_t *finding;
	size_t i;

	while (worst > RESULT_OK && report->count[worst] == 0)
		worst--;
	if (json) {
		print_json(json_pack("{s:s, s:i, s:i, s:i, s:O}", "result", result_names[worst],
				     "ok", ok, "warn", warn, "fail", failed, "checks",
				     report->findings));
		return;
	}
	json_array_foreach (report->findings, i, finding) {
		printf("%-4s  %-11s  %-12s  %s\n", text_at(finding, "result"),
		       text_at(finding, "check"), text_at(finding, "subject"),
		       text_at(finding, "found"));
		if (*text_at(finding, "fix") != '\0')
			printf("      fix: %s\n", text_at(finding, "fix"));
	}
	printf("\n%u ok, %u warn, %u fail\n", ok, warn, failed);
}
