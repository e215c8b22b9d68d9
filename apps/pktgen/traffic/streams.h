/* SPDX-License-Identifier: BSD-3-Clause */

/* Putting the streams on the ports. */
#ifndef PKTGEN_STREAMS_H
#define PKTGEN_STREAMS_H

#include "stream.h"

enum checksums {
	CHECKSUMS_AUTO = 1,
	CHECKSUMS_HARDWARE,
	CHECKSUMS_SOFTWARE,
};

/* 0 means not given. */
struct traffic_options {
	struct stream_spec defaults; /* first, so that its options serve a [stream] section too */
	unsigned int spec_count;
	struct stream_spec specs[MAX_STREAMS];
	uint64_t seed, checksums;
	bool bidir;
};

struct streams {
	const struct traffic_options *options;
	bool stamped;
	bool replayed; /* the streams only hold a replay's ports, rate and defaults */
	unsigned int count;
	struct stream stream[MAX_STREAMS];
};

/* Give them their ports, then their pools and payloads, and then rates that are not percentages. */
int streams_plan(struct streams *streams);
int streams_open(struct streams *streams);
int streams_resolve_rates(struct streams *streams);

/* Ports pair up as in l2fwd. NULL for an odd one. */
const struct vn_port *partner_of(const struct vn_port *port);

unsigned int streams_on(const struct streams *streams, const struct vn_port *port);

/* The frames a second that a port's compiled streams ask for, or 0 for as many as can be. */
double streams_offered(const struct streams *streams, const struct vn_port *port);

/* Share a port's count among its streams, by their rates. UINT64_MAX is no count. */
void streams_share(const struct streams *streams, uint64_t count, uint64_t *shares);

#endif
