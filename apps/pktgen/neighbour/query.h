/* SPDX-License-Identifier: BSD-3-Clause */

/* ARP (RFC 826) and neighbour solicitations and advertisements (RFC 4861), as one kind of message.
 */
#ifndef PKTGEN_QUERY_H
#define PKTGEN_QUERY_H

#include <stdbool.h>

#include <rte_ether.h>

#define QUERY_MAX_LEN 128

/* Addresses have "size" bytes. */
struct query {
	bool is_reply;
	size_t size;
	uint8_t sender_mac[RTE_ETHER_ADDR_LEN], target_mac[RTE_ETHER_ADDR_LEN];
	uint8_t sender[16], target[16];
	uint8_t tags[2 * RTE_VLAN_HLEN];
	size_t tags_len;
};

bool query_read(struct query *query, const uint8_t *frame, size_t len);
size_t query_write(const struct query *query, uint8_t *frame);

#endif
