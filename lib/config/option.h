/* SPDX-License-Identifier: BSD-3-Clause */

/* One table of options drives the command line, the configuration file and --help. */
#ifndef VN_OPTION_H
#define VN_OPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"
#include "util/scan.h"

#define VN_MAX_PROBLEM 512

struct vn_location {
	const char *file; /* NULL for the command line, or a command */
	unsigned int line;
};

/* A value on its way into its field. */
struct vn_value {
	const struct vn_option *option;
	const char *text;
	const char *source; /* the option as it was typed */
	struct vn_location location;
	void *field;

	/* For the parser to set. */
	bool adds;                    /* to what the field has, in place of replacing it */
	char problem[VN_MAX_PROBLEM]; /* when it returns false: what to use in its place */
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

const struct vn_option *vn_option_find(const struct vn_option *table, const char *name);

bool vn_parse_bool(struct vn_value *value);    /* bool */
bool vn_parse_number(struct vn_value *value);  /* uint64_t from min to max */
bool vn_parse_seconds(struct vn_value *value); /* uint64_t nanoseconds from min to max */
bool vn_parse_text(struct vn_value *value);    /* char *, not empty */

bool vn_parse_filter(struct vn_value *value); /* struct vn_filter * */

/* An EXPRESSION may hold commas, so as a port's key it takes the rest of its text. */
bool vn_option_takes_rest(const struct vn_option *option);

/* One of the words that the placeholder lists as "a|b|c". Its position, from 1, as a uint64_t. */
bool vn_parse_choice(struct vn_value *value);

#endif
