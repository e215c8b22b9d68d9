/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a vecring port can do that ethdev has no call for: sleeping until there is room to send.
 *
 * It works like a receive interrupt and needs the same intr_conf.rxq. When a burst is not taken
 * whole, arm the queue, try once more, and then wait for the descriptor to be readable.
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

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
