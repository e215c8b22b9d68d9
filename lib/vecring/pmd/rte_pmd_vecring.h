/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a vecring port can do that ethdev has no call for.
 *
 * Sleeping until there is room to send works like a receive interrupt and needs the same
 * intr_conf.rxq. When a burst is not taken whole, arm the queue, try once more, and then wait for
 * the descriptor to be readable.
 */
#ifndef RTE_PMD_VECRING_H
#define RTE_PMD_VECRING_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * The descriptor of a transmit queue, valid until the port stops. Do not read or close it.
 * Returns -ENOTSUP for another driver's port, or -EINVAL if the queue is not started with
 * interrupts.
 */
int rte_pmd_vecring_tx_fd(uint16_t port_id, uint16_t queue_id);

/*
 * Have the descriptor become readable when half the ring is free or a peer arrives. Call it from
 * the thread that sends on the queue. Returns 0, or the same errors.
 */
int rte_pmd_vecring_tx_arm(uint16_t port_id, uint16_t queue_id);

/*
 * When the peer leaves, wait this long for its last frames to be read, however slowly. It is for a
 * program that pushes back by leaving a port unread. No new peer connects meanwhile. 0 restores the
 * default. Call it while the port is stopped. Returns 0, -ENOTSUP or -EBUSY.
 */
int rte_pmd_vecring_set_drain_time(uint16_t port_id, uint32_t milliseconds);

/*
 * Let the peer leave TCP and UDP checksums unfinished. Such a frame has RTE_MBUF_F_RX_L4_CKSUM_NONE
 * and its header lengths set, and whoever forwards or stores it must finish it. If the port also
 * has RTE_ETH_RX_OFFLOAD_TCP_LRO and SCATTER, TSO frames arrive whole, with RTE_MBUF_F_RX_LRO. Call
 * it while the port is stopped. Returns 0, -ENOTSUP or -EBUSY.
 */
int rte_pmd_vecring_accept_unfinished(uint16_t port_id);

struct rte_ether_addr;

/*
 * Give a master this peer-mac=, unless it has one. It does nothing to a client. Call it while the
 * port is stopped. Returns 0, -ENOTSUP, -EBUSY, or -EINVAL for an address that no host can have.
 */
int rte_pmd_vecring_default_peer_mac(uint16_t port_id, const struct rte_ether_addr *mac);

/* Start the link's log lines with up to 64 bytes of this; NULL for none. Returns 0 or -ENOTSUP. */
int rte_pmd_vecring_set_label(uint16_t port_id, const char *label);

struct rte_pmd_vecring_status {
	const char *domain, *link; /* these last as long as the port */
	const char *state;         /* off, waiting, unreachable, connecting, up or draining */
	int master;
	int peer_pid; /* 0 if there is none, or its namespace hides it */
	unsigned int peer_queues;
	double rx_fill, tx_fill; /* of the fullest ring each way, from 0 to 1 */
};

/* For any thread, but not while the port is being stopped. Returns 0 or -ENOTSUP. */
int rte_pmd_vecring_status(uint16_t port_id, struct rte_pmd_vecring_status *status);

/* Where a mirrored frame was seen: one of these two directions, and a port's number. */
#define RTE_PMD_VECRING_ORIGIN_RX (1U << 18)
#define RTE_PMD_VECRING_ORIGIN_TX (1U << 19)
#define RTE_PMD_VECRING_ORIGIN_PORT(origin) ((uint16_t)(origin))

/*
 * Have each mirrored frame arrive with RTE_MBUF_F_RX_FDIR_ID set, and its origin in hash.fdir.hi.
 * Call it while the port is stopped. Returns 0, -ENOTSUP or -EBUSY.
 */
int rte_pmd_vecring_accept_origins(uint16_t port_id);

struct rte_mbuf;

/*
 * As rte_eth_tx_burst(), but the mbufs stay the caller's, and a peer that accepts origins is told
 * this one. Neither this nor the next checks that it is given a started vecring queue.
 */
uint16_t rte_pmd_vecring_tx_mirror(uint16_t port_id, uint16_t queue_id,
				   struct rte_mbuf *const *mbufs, uint16_t count, uint32_t origin);

/* About how many bytes the queue could take now, or -ENOTCONN if it has no reader. */
int rte_pmd_vecring_tx_room(uint16_t port_id, uint16_t queue_id);

struct vn_frame_ops;

/*
 * For vecnet's own programs, and not stable: how to use the port without mbufs, or NULL. Frames are
 * then read whatever their address.
 */
const struct vn_frame_ops *rte_pmd_vecring_frame_ops(uint16_t port_id);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
