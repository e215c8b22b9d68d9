/* SPDX-License-Identifier: BSD-3-Clause */

/* An address or port: "A", "A-B", "A/LENGTH", "random", or "random:" and a range. */
#ifndef PKTGEN_FIELD_H
#define PKTGEN_FIELD_H

#include "config/option.h"

/* Only a field's last 4 bytes vary. */
struct field {
	bool given, random;
	uint8_t size; /* 0 for "random" alone, whose range depends on the stream */
	uint8_t first[16];
	uint64_t count;
};

bool field_parse_mac(struct vn_value *value);
bool field_parse_ip(struct vn_value *value);
bool field_parse_port(struct vn_value *value);

/* One IP address. Returns false if it is not. */
bool field_scan_ip(struct field *field, const char *text);

/* How many bytes vary, and the number that they start at. */
static inline unsigned int
field_width(const struct field *field)
{
	return field->size < 4 ? field->size : 4;
}

uint32_t field_low(const struct field *field);

bool field_contains(const struct field *field, const uint8_t *bytes, size_t size);

#endif
