/* SPDX-License-Identifier: BSD-3-Clause */
#include "field.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "packet/bytes.h"
#include "vecring/core/config.h"

static uint32_t
low_of(const uint8_t *bytes, size_t size)
{
	return size == 2 ? vn_get16(bytes) : vn_get32(bytes + size - 4);
}

uint32_t
field_low(const struct field *field)
{
	return low_of(field->first, field->size);
}

bool
field_contains(const struct field *field, const uint8_t *bytes, size_t size)
{
	return size == field->size && memcmp(bytes, field->first, size - field_width(field)) == 0 &&
	       low_of(bytes, size) - field_low(field) < field->count;
}

static bool
scan_number(const char *text, unsigned long limit, unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return isdigit((unsigned char)text[0]) && *end == '\0' && *number <= limit;
}

static bool
scan_port(struct field *field, const char *text)
{
	unsigned long number;

	field->size = 2;
	if (!scan_number(text, UINT16_MAX, &number))
		return false;
	vn_put16(field->first, number);
	return true;
}

static bool
scan_mac(struct field *field, const char *text)
{
	field->size = 6;
	return vecring_parse_mac(text, field->first);
}

bool
field_scan_ip(struct field *field, const char *text)
{
	field->size = strchr(text, ':') ? 16 : 4;
	field->count = 1;
	return inet_pton(field->size == 4 ? AF_INET : AF_INET6, text, field->first) == 1;
}

static bool
scan_prefix(struct field *field, char *text)
{
	const char *address = strsep(&text, "/");
	unsigned long length;

	if (!field_scan_ip(field, address) || !scan_number(text, 8UL * field->size, &length))
		return false;
	for (unsigned int bit = length; bit < 8U * field->size; bit++) {
		field->first[bit / 8] &= ~(0x80 >> bit % 8);
		if (field->count <= UINT32_MAX)
			field->count *= 2;
	}
	return true;
}

/* A MAC may have dashes of its own, so each one is tried. */
static bool
scan_range(struct field *field, char *text, bool (*scan)(struct field *field, const char *text))
{
	for (char *dash = text; (dash = strchr(dash, '-')); *dash++ = '-') {
		struct field last;

		*dash = '\0';
		if (!scan(field, text) || !scan(&last, dash + 1))
			continue;
		field->count = (UINT32_MAX + 1ULL) - field_low(field);
		if (!field_contains(field, last.first, last.size))
			return false;
		field->count = field_low(&last) - field_low(field) + 1ULL;
		return true;
	}
	return false;
}

static bool
parse(struct vn_value *value, bool (*scan)(struct field *field, const char *text),
      const char *examples)
{
	struct field *field = value->field;
	char copy[128], *text = copy;

	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	*field = (struct field){
		.given = true, .random = strncasecmp(text, "random", 6) == 0, .count = 1};
	if (field->random && text[6] == '\0')
		return true;
	if (field->random && text[6] == ':')
		text += 7;
	if (scan == field_scan_ip && strchr(text, '/')
		    ? scan_prefix(field, text)
		    : scan(field, text) || scan_range(field, text, scan))
		return true;
	return vn_reject(value, "use %s, random, or random:RANGE%s", examples,
			 scan == scan_port ? "" : "; a range rises, in its last 4 bytes only");
}

bool
field_parse_mac(struct vn_value *value)
{
	return parse(value, scan_mac,
		     "a MAC address such as 02:00:00:00:00:01, a range FIRST-LAST");
}

bool
field_parse_ip(struct vn_value *value)
{
	return parse(value, field_scan_ip,
		     "an address, a range such as 10.0.0.1-10.0.0.9 or 10.0.0.0/24");
}

bool
field_parse_port(struct vn_value *value)
{
	return parse(value, scan_port, "a port up to 65535, a rising range such as 1000-1999");
}
