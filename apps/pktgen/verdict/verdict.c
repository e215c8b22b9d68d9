/* SPDX-License-Identifier: BSD-3-Clause */
#include "verdict.h"

#include <jansson.h>
#include <stdarg.h>

#include "app/json.h"

static json_t *checks;
static char failure[VN_LOG_MAX_LINE];
static bool missed;

json_t *
verdict_checks(void)
{
	return checks = checks ?: json_array();
}

int
verdict_check(const char *subject, const char *limit, bool met, const char *format, ...)
{
	char detail[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	json_array_append_new(verdict_checks(),
			      json_pack("{s:o, s:s, s:b, s:o}", "subject", vn_json_text(subject),
					"limit", limit, "met", met, "detail",
					vn_json_text(detail)));
	missed |= !met;
	return met ? 0 : vn_missed("%s: %s is missed: %s", subject, limit, detail);
}

int
verdict_note(int result)
{
	if (result < 0 && result != -VN_MISSED && failure[0] == '\0')
		snprintf(failure, sizeof(failure), "%s", vn_last_error()->text);
	return result;
}

const char *
verdict_failure(void)
{
	return failure[0] != '\0' ? failure : NULL;
}

bool
verdict_passed(void)
{
	return !missed && !verdict_failure();
}
