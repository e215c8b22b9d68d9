/* SPDX-License-Identifier: BSD-3-Clause */

/* Both ends of a vecring link in one process, driven through ethdev alone. */
#ifndef PORTS_H
#define PORTS_H

#include <rte_ethdev.h>

#include "unit.h"
#include "util/clock.h"

#define WAIT_FOR(condition)                                                                        \
	do {                                                                                       \
		uint64_t deadline = vn_now() + 10 * VN_SECOND;                                     \
		while (!(condition)) {                                                             \
			if (vn_now() > deadline)                                                   \
				fail_msg("gave up waiting for " #condition);                       \
			rte_delay_us_sleep(200);                                                   \
		}                                                                                  \
	} while (0)

#define WHOLE UINT32_MAX

/* Fields left at 0 mean one queue each way, the largest MTU and mbufs of 2 KiB. */
struct end {
	const char *arguments;
	uint16_t rx_queues, tx_queues;
	uint16_t mtu, room;
	unsigned int mbufs;
	struct rte_eth_conf conf;
	bool no_chains;
	bool takes_unfinished;

	char name[32];
	uint16_t id;
	struct rte_mempool *pool;
};

/* Group set-up and tear-down: the EAL, and a directory for the sockets. */
int ports_begin(void **state);
int ports_end(void **state);

void end_configure(struct end *end);
void end_open(struct end *end, bool master);
void end_close(struct end *end);
bool end_is_up(const struct end *end);
uint64_t end_xstat(const struct end *end, const char *name);

/* Open both and wait for the link. Closing also checks that no mbuf has leaked. */
void link_open(struct end *master, struct end *client);
void link_close(struct end *master, struct end *client);

/* A frame of frame_byte()s, chained as needed, with at most "segment" bytes in each mbuf. */
struct rte_mbuf *frame_new(const struct end *end, uint32_t number, uint32_t len, uint32_t segment);
void frame_check_and_free(struct rte_mbuf *mbuf, uint32_t number, uint32_t len);

/* Like rte_eth_rx_burst(), but it outlasts a hold. */
uint16_t burst_receive(const struct end *end, uint16_t queue, struct rte_mbuf **mbufs,
		       uint16_t wanted);

void frame_send(const struct end *end, uint16_t queue, struct rte_mbuf *mbuf);
struct rte_mbuf *frame_receive(const struct end *end, uint16_t queue); /* NULL if none waits */

#endif
