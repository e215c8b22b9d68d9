/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An error has a code, the keys at fault, and a text that gives its cause and its fix. Raising one
 * logs the text and yields the negated code, which callers pass up. As with errno, the rest stays
 * with the thread, for whoever answers a command or points at a line of the configuration.
 */
#ifndef VN_ERROR_H
#define VN_ERROR_H

#include <errno.h>
#include <stdbool.h>

#include "log.h"

enum vn_error_code {
	/* Bad input. */
	VN_INVALID = EINVAL,
	VN_EXISTS = EEXIST,
	VN_NOT_FOUND = ENOENT,
	VN_FULL = ENOSPC,

	VN_FAILED = EIO,
	VN_MISSED = ERANGE, /* a limit that the user has set on a result */
};

struct vn_error {
	enum vn_error_code code;
	const void *section; /* of the configuration, or NULL for the program's own options */
	char keys[64];       /* with spaces between them; may be empty */
	char text[VN_LOG_MAX_LINE];
};

__attribute__((format(printf, 4, 5))) void vn_error_raise(enum vn_error_code code,
							  const void *section, const char *keys,
							  const char *format, ...);

#define vn_fail(code, section, keys, ...)                                                          \
	(vn_error_raise(code, section, keys, __VA_ARGS__), -(int)(code))

#define vn_bad_input(...) vn_fail(VN_INVALID, NULL, "", __VA_ARGS__)
#define vn_bad_option(keys, ...) vn_fail(VN_INVALID, NULL, keys, __VA_ARGS__)
#define vn_bad_key(section, keys, ...) vn_fail(VN_INVALID, section, keys, __VA_ARGS__)
#define vn_failure(...) vn_fail(VN_FAILED, NULL, "", __VA_ARGS__)
#define vn_missed(...) vn_fail(VN_MISSED, NULL, "", __VA_ARGS__)
#define vn_no_memory() vn_failure("out of memory")

/* The calling thread's latest. */
const struct vn_error *vn_last_error(void);

/* For a caller that knows which keys led to that error. Returns "result". */
int vn_error_blame(int result, const void *section, const char *keys);

/* For a caller that is about to free the section that the last error is about. */
void vn_error_forget_section(void);

/* These take what a function returned. The name is the "code" that scripts see. */
bool vn_is_bad_input(int result);
const char *vn_error_name(int result);

#endif
