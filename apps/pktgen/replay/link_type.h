/* SPDX-License-Identifier: BSD-3-Clause */
/* Captures that lack an Ethernet header. */
#ifndef PKTGEN_LINK_TYPE_H
#define PKTGEN_LINK_TYPE_H

#include "capfile.h"

/* What stands in the place of one. */
struct link_header {
	uint32_t len;
	uint16_t type;
	bool broadcast;
	const uint8_t *source; /* or NULL */
};

bool link_type_can_be_sent(uint32_t link_type);

/* For a record that is not Ethernet. Returns false if it holds nothing that Ethernet can carry. */
bool link_type_read(const struct capfile_record *record, struct link_header *header);

#endif
