/* SPDX-License-Identifier: BSD-3-Clause */
#include "payload.h"

#include <stdlib.h>
#include <string.h>

#include "random.h"

struct payload_spec
payload_increment(void)
{
	struct payload_spec spec = {.given = true, .len = 256};

	for (unsigned int i = 0; i < spec.len; i++)
		spec.pattern[i] = i;
	return spec;
}

static bool
scan_hex(struct payload_spec *spec, const char *text)
{
	if (strncasecmp(text, "0x", 2) == 0)
		text += 2;
	for (; strspn(text, "0123456789abcdefABCDEF") >= 2 && spec->len < MAX_PATTERN;
	     text += 2 + (text[2] == ':'))
		spec->pattern[spec->len++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
	return spec->len > 0 && *text == '\0';
}

bool
payload_parse(struct vn_value *value)
{
	struct payload_spec *spec = value->field;
	char copy[4 * MAX_PATTERN];

	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	*spec = (struct payload_spec){.given = true, .random = strcasecmp(copy, "random") == 0};
	if (strcasecmp(copy, "increment") == 0)
		*spec = payload_increment();
	else if (!spec->random && strcasecmp(copy, "zeros") != 0 && !scan_hex(spec, copy))
		return vn_reject(value,
				 "use zeros, random, increment, or 1 to %d bytes as pairs of "
				 "hexadecimal digits, such as deadbeef",
				 MAX_PATTERN);
	return true;
}

struct payload *
payload_make(const struct payload_spec *spec, uint64_t seed)
{
	struct payload *payload = calloc(1, sizeof(*payload));

	if (!payload)
		return NULL;
	payload->key = seed;
	payload->starts = spec->random ? PAYLOAD_STARTS : 1;
	for (uint32_t i = 0; i < 2 * payload->starts + LONGEST_PAYLOAD; i++) {
		const uint8_t byte = spec->random ? random_mix(~seed, i)
				     : spec->len  ? spec->pattern[i % spec->len]
						  : 0;

		payload->bytes[i] = byte;
		/* It may wrap, since the sum of any one payload fits. */
		payload->sum_before[i + 1] = payload->sum_before[i] + (i % 2 ? byte : byte << 8);
	}
	return payload;
}
