/* SPDX-License-Identifier: BSD-3-Clause */
/* New addresses and tags for recorded frames, with their checksums mended. */
#ifndef PKTGEN_REWRITE_H
#define PKTGEN_REWRITE_H

#include "traffic/stream.h"

/* The most that a frame grows at its front. */
#define REWRITE_HEADROOM (2 * RTE_VLAN_HLEN)

/* An address, or with a size of 0 the recorded one. */
struct address {
	uint8_t size;
	uint8_t bytes[16];
};

struct rewrite {
	struct address source_mac, destination_mac, source_ip, destination_ip;
	bool keeps_group_macs;
	uint32_t ip_offset; /* added to each unicast address */
	struct vlans vlans;
	uint64_t other_version; /* counts the packets that the addresses did not fit */
};

bool rewrite_is_needed(const struct rewrite *rewrite);

/* The frame has at least an Ethernet header. Returns where it starts now. */
__attribute__((nonnull)) uint8_t *rewrite_frame(struct rewrite *rewrite, uint8_t *frame,
						uint32_t *len);

/* Work out the checksums of IP and of the protocol above it afresh. */
void rewrite_checksums(uint8_t *frame, uint32_t len);

#endif
