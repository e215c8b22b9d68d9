/* SPDX-License-Identifier: BSD-3-Clause */
/* --bidir: whether a recorded frame is a client's or a server's. */
#ifndef PKTGEN_SIDES_H
#define PKTGEN_SIDES_H

#include <stdint.h>

#define SIDES_BUCKETS (1 << 17)
#define SIDES_WAYS 8

enum side {
	CLIENT,
	SERVER,
	SIDES,
};

/* The conversations and hosts that were seen last. Starts as zeros. */
struct sides {
	uint32_t entry[SIDES_BUCKETS][SIDES_WAYS];
};

/* The frame has at least an Ethernet header. */
enum side side_of(struct sides *sides, const uint8_t *frame, uint32_t len);

#endif
