/* SPDX-License-Identifier: BSD-3-Clause */

/* Saying what went wrong, to people and to scripts. */
#include <stdarg.h>

#include "ctl.h"
#include "util/text.h"

/* Takes over "details", which are the error's further keys. */
static enum status
report(const struct options *options, enum status status, char *text, json_t *details)
{
	json_t *error;

	vn_make_printable(text, "\n");
	fprintf(stderr, "vecnet-ctl: %s\n", text);
	error = json_pack("{s:o, s:i, s:s}", "error",
			  json_string(text) ?: json_string("see stderr"), "status", status, "code",
			  status == BAD_INPUT ? "invalid" : "failed");
	json_object_update_new(error, details);
	if (options->json)
		print_json(json_incref(error));
	json_decref(error);
	return status;
}

enum status
fail(const struct options *options, enum status status, const char *format, ...)
{
	va_list arguments;
	char text[8192];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return report(options, status, text, json_object());
}

enum status
fail_as_told(const struct options *options, const json_t *error)
{
	char text[8192];

	snprintf(text, sizeof(text), "%s", text_at(error, "error"));
	return report(options, number_at(error, "status") == BAD_INPUT ? BAD_INPUT : FAILED, text,
		      json_pack("{s:O*, s:O*}", "code", json_object_get(error, "code"), "key",
				json_object_get(error, "key")));
}

void
print_json(json_t *object)
{
	json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	putchar('\n');
	json_decref(object);
}
