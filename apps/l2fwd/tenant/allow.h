/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * allow=. To a tcpdump expression, a tag or an extension header hides what follows it, so that
 * "not tcp port 22" would pass SSH behind either. A frame is therefore matched as its receiver will
 * understand it.
 */
#ifndef L2FWD_ALLOW_H
#define L2FWD_ALLOW_H

#include "config/option.h"
#include "filter/filter.h"

#define MAX_ALLOW_TEXT 2048

struct allow {
	struct vn_filter *filter; /* or NULL */
	unsigned int tags;        /* as many as the expression speaks of stay in view */
};

/* For tables of options. */
bool allow_parse(struct vn_value *value);

enum allow_verdict {
	ALLOW_PASSES,
	ALLOW_NO_MATCH,
	ALLOW_HIDDEN, /* its headers are cut, or are spread over fragments */
};

/* The frame must be flat, of at most 65,535 bytes, and its sender unable to change it. */
enum allow_verdict allow_check(const struct allow *allow, const uint8_t *frame, uint32_t len);

#endif
