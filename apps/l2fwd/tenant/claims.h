/* SPDX-License-Identifier: BSD-3-Clause */

/* ip=: the addresses that a port's frames may claim, in IP, ARP and neighbour discovery. */
#ifndef L2FWD_CLAIMS_H
#define L2FWD_CLAIMS_H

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

/* The frame must be flat, and its sender unable to change it. */
struct claim claims_check(const struct port_keys *keys, const uint8_t *frame, uint32_t len);

#endif
