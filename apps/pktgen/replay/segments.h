/* SPDX-License-Identifier: BSD-3-Clause */
/* --segment: cutting a large TCP frame, as a host with offloads records it, as its NIC would. */
#ifndef PKTGEN_SEGMENTS_H
#define PKTGEN_SEGMENTS_H

#include "packet/packet.h"

struct segments {
	const uint8_t *frame;
	uint32_t len;
	struct vn_headers outer, inner; /* the same, unless TCP is in a tunnel */
	uint32_t size;                  /* of a full segment's payload */
	uint32_t next, count;
};

/*
 * Prepare to cut a frame into frames of at most "longest" bytes. This may change the frame, which
 * must stay until the last is made. Returns false if it is not TCP, or its headers leave no room.
 */
bool segments_start(struct segments *segments, uint8_t *frame, uint32_t len, uint32_t longest);

/* Write the next one, and return its length. */
uint32_t segments_make(struct segments *segments, uint8_t *segment);

#endif
