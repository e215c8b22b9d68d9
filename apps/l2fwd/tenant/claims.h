/* SPDX-License-Identifier: BSD-3-Clause */

/* ip=: the addresses that a port's frames may claim, in IP, ARP and neighbour discovery. */
#ifndef L2FWD_CLAIMS_H
#define L2FWD_CLAIMS_H

#include "pattern.h"
#include "port_keys.h"

struct claim {
	enum {
		CLAIM_PERMITTED,
		CLAIM_MALFORMED, /* so that what it claims cannot be told */
		CLAIM_ADDRESS,
		CLAIM_ROUTER,
		CLAIM_MAC, /* inside ARP or neighbour discovery, against check-source */
	} verdict;
	int family;
	const uint8_t *address; /* in the frame, unless it is permitted or malformed */
};

/* Make the pattern of a permitted frame and of those like it, if it is plain enough to have one. */
void claims_generalise(const struct port_keys *keys, const uint8_t *frame, uint32_t len,
		       struct pattern *pattern);

/* The frame must be flat, and its sender unable to change it. */
struct claim claims_check(const struct port_keys *keys, const uint8_t *frame, uint32_t len);

#endif
