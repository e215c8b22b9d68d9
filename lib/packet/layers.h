/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A frame's headers as the most obliging receiver would find them: under any number of tags, SNAP
 * and IPv6 extensions. A check that a sender must not get round starts here. vn_headers_parse() is
 * quicker, and gives up on what is unusual.
 */
#ifndef VN_LAYERS_H
#define VN_LAYERS_H

#include <stdbool.h>
#include <stdint.h>

struct vn_layers {
	uint32_t tags;
	uint32_t l3;   /* where the payload of "type" starts */
	uint16_t type; /* or an 802.3 length */

	/* For IP. In a later fragment, "l4" is where its data starts. */
	uint32_t l4, end;
	uint8_t protocol;
	bool is_fragment;
	uint32_t fragment_offset; /* in bytes */
};

/* Returns false if a header is cut short or contradicts itself. */
bool vn_layers_find(struct vn_layers *layers, const uint8_t *frame, uint32_t len);

#endif
