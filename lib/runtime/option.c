/* SPDX-License-Identifier: BSD-3-Clause */
#include "option.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "common/clock.h"
#include "filter/filter.h"
#include "log.h"
#include "vecring/core/config.h"

bool
vn_option_try(const struct vn_option *option, void *fields, const char *text,
	      struct vn_value *value)
{
	*value = (struct vn_value){
		.option = option, .text = text, .field = (char *)fields + option->offset};
	return option->parse(value);
}

int
vn_option_set(const struct vn_option *option, void *fields, const char *text, const char *where)
{
	struct vn_value value;

	if (!vn_option_try(option, fields, text, &value))
		return vn_bad_input("%s '%.600s': %s", where, text, value.problem);
	return 0;
}

void
vn_copy_without_spaces(char *copy, size_t size, const char *text)
{
	size_t len = 0;

	for (; *text != '\0' && len < size - 1; text++)
		if (!isblank((unsigned char)*text))
			copy[len++] = *text;
	copy[*text == '\0' ? len : 0] = '\0';
}

const char *
vn_scan_decimal(const char *text, double *number)
{
	char *end;

	/* strtod() alone would also take signs, hexadecimal, "inf" and "nan". */
	if (!isdigit((unsigned char)text[text[0] == '.']) || strncasecmp(text, "0x", 2) == 0)
		return NULL;
	*number = strtod(text, &end);
	return isfinite(*number) ? end : NULL;
}

unsigned int
vn_scan_tuple(const char **text, unsigned long *numbers, unsigned int size)
{
	const char *at = *text + strspn(*text, " ");
	unsigned int count = 0;

	for (char separator = '('; *at == separator; separator = ',') {
		char *end;

		at += 1 + strspn(at + 1, " ");
		if (count == size || !isdigit((unsigned char)*at))
			return 0;
		numbers[count++] = strtoul(at, &end, 0);
		at = end + strspn(end, " ");
	}
	if (*at != ')')
		return 0;
	*text = at + 1 + strspn(at + 1, " ,");
	return count;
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
