/* SPDX-License-Identifier: BSD-3-Clause */
/* The header fields that say how a frame is to be treated, and are no part of its flow. */
#ifndef PKTGEN_MARKS_H
#define PKTGEN_MARKS_H

#include "config/option.h"

/* In the order that frames go through them, fastest first. */
enum mark_id {
	DSCP,
	PRIORITY,
	TTL,
	TCP_FLAGS,
	MARKS,
};

/* "46", "0-63", "ef,af41,0", "random", or "random:" and any of these. */
struct mark {
	unsigned int count; /* 0 if not given */
	bool random;
	uint8_t value[256];
};

/* The option's "max" is the largest value. */
bool mark_parse(struct vn_value *value);
bool mark_parse_dscp(struct vn_value *value);

/* A list of names is one value here, with all those flags set. */
bool mark_parse_tcp_flags(struct vn_value *value);

static inline struct mark
mark_fixed(uint8_t value)
{
	return (struct mark){.count = 1, .value = {value}};
}

#endif
