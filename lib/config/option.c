/* SPDX-License-Identifier: BSD-3-Clause */
#include "option.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "filter/filter.h"
#include "util/clock.h"
#include "vecring/core/config.h"

const struct vn_option *
vn_option_find(const struct vn_option *table, const char *name)
{
	for (; table->name; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

bool
vn_parse_bool(struct vn_value *value)
{
	return vecring_parse_bool(value->text, value->field) ||
	       vn_reject(value, "use true or false");
}

bool
vn_parse_number(struct vn_value *value)
{
	const struct vn_option *option = value->option;
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(value->text, &end, 10);
	if (!isdigit((unsigned char)value->text[0]) || *end != '\0' || errno != 0 ||
	    number < option->min || number > option->max)
		return vn_reject(value, "use a whole number from %" PRIu64 " to %" PRIu64,
				 option->min, option->max);
	*(uint64_t *)value->field = number;
	return true;
}

bool
vn_parse_seconds(struct vn_value *value)
{
	double min = (double)value->option->min / VN_SECOND;
	double max = (double)value->option->max / VN_SECOND;
	double seconds;
	const char *end = vn_scan_decimal(value->text, &seconds);

	if (!end || *end != '\0' || seconds < min || seconds > max)
		return vn_reject(value, "use a number of seconds from %g to %.0f, such as 2.5", min,
				 max);
	*(uint64_t *)value->field = llround(seconds * VN_SECOND);
	return true;
}

bool
vn_parse_text(struct vn_value *value)
{
	char **field = value->field;

	if (value->text[0] == '\0')
		return vn_reject(value, "give a %s", value->option->placeholder);
	free(*field);
	*field = strdup(value->text);
	return *field || vn_reject(value, "out of memory");
}

bool
vn_parse_filter(struct vn_value *value)
{
	struct vn_filter **filter = value->field;
	char error[256];

	vn_filter_free(*filter);
	*filter = vn_filter_compile(value->text, error, sizeof(error));
	return *filter || vn_reject(value, "%s; 'man pcap-filter' has the syntax", error);
}

bool
vn_option_takes_rest(const struct vn_option *option)
{
	return option->placeholder && strcmp(option->placeholder, "EXPRESSION") == 0;
}

bool
vn_parse_choice(struct vn_value *value)
{
	const char *word = value->option->placeholder;

	for (uint64_t position = 1; *word != '\0'; position++) {
		size_t len = strcspn(word, "|");

		if (strlen(value->text) == len && strncasecmp(value->text, word, len) == 0) {
			*(uint64_t *)value->field = position;
			return true;
		}
		word += len + (word[len] == '|');
	}
	return vn_reject(value, "use %s", value->option->placeholder);
}
