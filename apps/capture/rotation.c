/* SPDX-License-Identifier: BSD-3-Clause */
#include "rotation.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"

#define SORTED_DIGITS 5 /* so that names with the number inside sort in order */

bool
rotation_parse_size(struct vn_value *value)
{
	static const char units[] = "kmg";
	double size;
	const char *end = vn_scan_decimal(value->text, &size), *unit;

	if (end && *end == '\0')
		size *= 1e6;
	else if (end && end[1] == '\0' && (unit = strchr(units, tolower((unsigned char)*end))))
		size *= (double)(1ULL << 10 * (unit - units + 1));
	else
		size = 0;
	if (size < 1000 || size > 1e15)
		return vn_reject(value,
				 "use millions of bytes, such as 100, or KiB, MiB or GiB, such "
				 "as 64k, 100m or 2g; at least 1000 bytes");
	*(uint64_t *)value->field = (uint64_t)size;
	return true;
}

static bool
make_base(const struct rotation *rotation, const char *pattern, uint64_t time, char base[PATH_MAX])
{
	const time_t seconds = (time_t)(time / VN_SECOND);
	struct tm local;

	if (rotation->dated)
		return strftime(base, PATH_MAX, pattern, localtime_r(&seconds, &local)) > 0;
	return snprintf(base, PATH_MAX, "%s", pattern) < PATH_MAX;
}

/* A name that would repeat is numbered, where tcpdump's -G would write over the last file. */
static uint64_t
number_for(const struct rotation *rotation, const char *base)
{
	return rotation->made > 0 && strcmp(base, rotation->base) == 0 ? rotation->number + 1 : 0;
}

/* Or the name's end. A dot that starts a file's name begins no extension. */
static const char *
extension_of(const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');

	return dot && dot > name ? dot : strchr(name, '\0');
}

bool
rotation_name(const struct rotation *rotation, const char *pattern, uint64_t time,
	      char name[PATH_MAX])
{
	char base[PATH_MAX];
	int digits = 0;

	if (!make_base(rotation, pattern, time, base))
		return false;

	uint64_t number = number_for(rotation, base);

	if (rotation->ring) {
		number %= rotation->file_count;
		digits = snprintf(NULL, 0, "%" PRIu64, rotation->file_count - 1);
	}
	if (rotation->keep_extension)
		return snprintf(name, PATH_MAX, "%.*s-%0*" PRIu64 "%s",
				(int)(extension_of(base) - base), base, SORTED_DIGITS, number,
				extension_of(base)) < PATH_MAX;
	/* With no digits asked for, 0 is printed as nothing. */
	return snprintf(name, PATH_MAX, "%s%.*" PRIu64, base, digits, number) < PATH_MAX;
}

const char *
rotation_oldest(const struct rotation *rotation)
{
	return rotation->kept ? rotation->kept[rotation->made % rotation->file_count] : NULL;
}

int
rotation_advance(struct rotation *rotation, const char *pattern, uint64_t time, char name[PATH_MAX])
{
	char base[PATH_MAX];

	if (!rotation_name(rotation, pattern, time, name) ||
	    !make_base(rotation, pattern, time, base))
		return vn_failure("the next file's name is too long: shorten -w");
	if (rotation->ring) {
		if (!rotation->kept)
			rotation->kept = calloc(rotation->file_count, sizeof(*rotation->kept));
		if (!rotation->kept)
			return vn_failure("out of memory");

		char **oldest = &rotation->kept[rotation->made % rotation->file_count];

		/* A name that has come round again is a newer file's by now. */
		for (uint64_t i = 0; i < rotation->file_count; i++)
			if (rotation->kept[i] && strcmp(rotation->kept[i], name) == 0)
				rotation->kept[i][0] = '\0';
		if (*oldest && **oldest != '\0')
			unlink(*oldest);
		free(*oldest);
		*oldest = strdup(name);
	}
	rotation->number = number_for(rotation, base);
	memcpy(rotation->base, base, sizeof(base));
	rotation->made++;
	return 0;
}
