/* SPDX-License-Identifier: BSD-3-Clause */

/* One table of options drives the command line, the configuration file and --help. */
#ifndef VN_OPTION_H
#define VN_OPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A value on its way into its field. */
struct vn_value {
	const struct vn_option *option;
	const char *text;
	void *field;
	char problem[512]; /* when the parser returns false: what to use in its place */
};

#define vn_reject(value, ...)                                                                      \
	(snprintf((value)->problem, sizeof((value)->problem), __VA_ARGS__), false)

/* A table ends with an entry that has no name. */
struct vn_option {
	const char *name;        /* --name, and the key in a file */
	char letter;             /* or 0 */
	const char *placeholder; /* NULL for a switch, whose parser is given "true" */
	const char *help;
	bool (*parse)(struct vn_value *value);
	size_t offset; /* of the field in the table's structure */
	uint64_t min, max;
};

/* Parse "text" into the option's field. "where" starts the message if that fails. */
int vn_option_set(const struct vn_option *option, void *fields, const char *text,
		  const char *where);

/* The same, leaving the message in value->problem. */
bool vn_option_try(const struct vn_option *option, void *fields, const char *text,
		   struct vn_value *value);

/* One that does not fit becomes empty, which no parser takes. */
void vn_copy_without_spaces(char *copy, size_t size, const char *text);

/* A decimal number such as 14.88 or 1e6, with no sign. Returns what follows it, or NULL. */
const char *vn_scan_decimal(const char *text, double *number);

/*
 * Read one tuple of a list such as "(0,1),(2,3)", and move on to the next or the end. Returns how
 * many numbers it has, or 0 if it is malformed or has more than "size".
 */
unsigned int vn_scan_tuple(const char **text, unsigned long *numbers, unsigned int size);

bool vn_parse_bool(struct vn_value *value);    /* bool */
bool vn_parse_number(struct vn_value *value);  /* uint64_t from min to max */
bool vn_parse_seconds(struct vn_value *value); /* uint64_t nanoseconds from min to max */
bool vn_parse_text(struct vn_value *value);    /* char *, not empty */

bool vn_parse_filter(struct vn_value *value); /* struct vn_filter * */

/* One of the words that the placeholder lists as "a|b|c". Its position, from 1, as a uint64_t. */
bool vn_parse_choice(struct vn_value *value);

#endif
