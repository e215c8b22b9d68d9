/* SPDX-License-Identifier: BSD-3-Clause */
#include "marks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#define NO_VALUE 256

/* Each returns NO_VALUE for what it does not know. */
typedef unsigned int scan_fn(const char *word);

static unsigned int
scan_number(const char *word)
{
	char *end;
	const unsigned long number = strtoul(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);

	return isdigit((unsigned char)word[0]) && *end == '\0' && number < NO_VALUE ? number
										    : NO_VALUE;
}

/* The names of RFC 2474, 2597, 3246 and 8622. */
static unsigned int
scan_dscp(const char *word)
{
	if (strcasecmp(word, "ef") == 0)
		return 46;
	if (strcasecmp(word, "le") == 0)
		return 1;
	if (strcasecmp(word, "be") == 0)
		return 0;
	if (strlen(word) == 3 && strncasecmp(word, "cs", 2) == 0 && strchr("01234567", word[2]))
		return (word[2] - '0') * 8;
	if (strlen(word) == 4 && strncasecmp(word, "af", 2) == 0 && strchr("1234", word[2]) &&
	    strchr("123", word[3]))
		return (word[2] - '0') * 8 + (word[3] - '0') * 2;
	return scan_number(word);
}

static bool
parse_list(struct vn_value *value, scan_fn *scan)
{
	struct mark *mark = value->field;
	char copy[1024], all[16], *rest = copy;

	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	*mark = (struct mark){.random = strncasecmp(copy, "random", 6) == 0};
	snprintf(all, sizeof(all), "0-%u", (unsigned int)value->option->max);
	if (mark->random)
		rest = copy[6] == '\0' ? all : copy[6] == ':' ? copy + 7 : copy;
	while (rest) {
		char *end = strsep(&rest, ",");
		const unsigned int first = scan(strsep(&end, "-")), last = end ? scan(end) : first;

		if (first > last || last > value->option->max ||
		    mark->count + last - first >= RTE_DIM(mark->value))
			return false;
		for (unsigned int each = first; each <= last; each++)
			mark->value[mark->count++] = each;
	}
	return true;
}

bool
mark_parse(struct vn_value *value)
{
	return parse_list(value, scan_number) ||
	       vn_reject(
		       value,
		       "use a number from 0 to %u, a rising range such as 1-7, a list of up to 256 "
		       "values, random, or random:LIST",
		       (unsigned int)value->option->max);
}

bool
mark_parse_dscp(struct vn_value *value)
{
	return parse_list(value, scan_dscp) ||
	       vn_reject(value,
			 "use a number from 0 to 63, a name such as ef, af41 or cs6, a rising "
			 "range, a list of up to 256 values, random, or random:LIST");
}

bool
mark_parse_tcp_flags(struct vn_value *value)
{
	static const char *const names[] = {"fin", "syn", "rst", "psh", "ack",
					    "urg", "ece", "cwr", "none"};
	char copy[128], *rest = copy;
	unsigned int flags = 0;

	if (parse_list(value, scan_number))
		return true;
	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	while (rest) {
		const char *name = strsep(&rest, ",+|");
		size_t bit = 0;

		while (bit < RTE_DIM(names) && strcasecmp(name, names[bit]) != 0)
			bit++;
		if (bit == RTE_DIM(names))
			return vn_reject(value,
					 "use none, or some of fin, syn, rst, psh, ack, urg, ece "
					 "and cwr with commas between; or numbers such as 0x12 "
					 "or 0-63, or random");
		flags |= 1U << bit;
	}
	*(struct mark *)value->field = mark_fixed(flags & UINT8_MAX);
	return true;
}
