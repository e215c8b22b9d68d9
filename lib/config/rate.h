/* SPDX-License-Identifier: BSD-3-Clause */

/* Rates, as pktgen sends them and the switch limits them. */
#ifndef VN_RATE_H
#define VN_RATE_H

#include "option.h"

/* What a frame of so many bytes in memory takes on the wire, with its FCS, preamble and gap. */
static inline uint64_t
vn_wire_bits(uint32_t len)
{
	return (len + 24ULL) * 8;
}

struct vn_rate {
	enum {
		VN_RATE_UNLIMITED,
		VN_RATE_FRAMES,
		VN_RATE_BITS,
		VN_RATE_PERCENT
	} unit;
	double value; /* per second, or per cent of the link's speed */
};

/* For tables of options. The field is a struct vn_rate. */
bool vn_parse_rate(struct vn_value *value);

#endif
