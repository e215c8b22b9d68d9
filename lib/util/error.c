/* SPDX-License-Identifier: BSD-3-Clause */
#include "error.h"

#include <stdarg.h>

static __thread struct vn_error last;

void
vn_error_raise(enum vn_error_code code, const void *section, const char *keys, const char *format,
	       ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(last.text, sizeof(last.text), format, arguments);
	va_end(arguments);
	last.code = code;
	vn_error_blame(-(int)code, section, keys);
	vn_log("%s", last.text);
}

const struct vn_error *
vn_last_error(void)
{
	return &last;
}

int
vn_error_blame(int result, const void *section, const char *keys)
{
	if (result < 0) {
		last.section = section;
		snprintf(last.keys, sizeof(last.keys), "%s", keys);
	}
	return result;
}

void
vn_error_forget_section(void)
{
	last.section = NULL;
}

bool
vn_is_bad_input(int result)
{
	return result == -VN_INVALID || result == -VN_EXISTS || result == -VN_NOT_FOUND ||
	       result == -VN_FULL;
}

const char *
vn_error_name(int result)
{
	switch (-result) {
	case VN_INVALID:
		return "invalid";
	case VN_EXISTS:
		return "exists";
	case VN_NOT_FOUND:
		return "not_found";
	case VN_FULL:
		return "full";
	default:
		return "failed";
	}
}
