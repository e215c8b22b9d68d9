/* SPDX-License-Identifier: BSD-3-Clause */

/* The names of a capture's files, as tcpdump's -C, -G and -W make them, and which ones are kept. */
#ifndef CAPTURE_ROTATION_H
#define CAPTURE_ROTATION_H

#include <limits.h>

#include "config/option.h"

#define MAX_FILE_COUNT 100000

struct rotation {
	uint64_t size, period, file_count; /* each 0 for no limit */
	bool dated;                        /* the name is a format for strftime() */
	bool keep_extension;               /* the number goes before it */
	bool ring;                         /* past the count, a new file replaces the oldest */

	uint64_t made;
	char base[PATH_MAX]; /* the last name, without its number */
	uint64_t number;
	char **kept; /* the ring's names */
};

bool rotation_parse_size(struct vn_value *value); /* uint64_t */

/* The name that the next file would have, if it began at this time. Returns false if too long. */
bool rotation_name(const struct rotation *rotation, const char *pattern, uint64_t time,
		   char name[PATH_MAX]);

/* The file that the next one will replace in a ring, or NULL. */
const char *rotation_oldest(const struct rotation *rotation);

/* As rotation_name(), for a file that is about to be made. This removes the one that it replaces.
 */
int rotation_advance(struct rotation *rotation, const char *pattern, uint64_t time,
		     char name[PATH_MAX]);

static inline bool
rotation_is_at_end(const struct rotation *rotation)
{
	return rotation->file_count && !rotation->ring && rotation->made == rotation->file_count;
}

#endif
