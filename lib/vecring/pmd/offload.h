/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Checksums and TCP segmentation. A port offers them before it has a peer, and peers change, so
 * each frame's work is either described to a peer that has agreed to it, or done here.
 *
 * The work is done on the copy in the ring, which the peer cannot write. The mbuf may be shared.
 */
#ifndef VECRING_OFFLOAD_H
#define VECRING_OFFLOAD_H

#include "packet/packet.h"
#include "port.h"

#define VECRING_TX_OFFLOAD_FLAGS                                                                   \
	(RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG)
#define VECRING_MAX_HEADERS 512

/* What one mbuf turns into. */
struct vecring_tx_plan {
	struct vn_headers headers;
	struct vecring_desc desc; /* of each frame, though the last may be shorter */
	uint32_t frames;
	uint32_t last_len;
	uint32_t segment_size; /* 0 unless it is cut up here */
	bool resize, ip_checksum;

	/* Where the next frame's payload starts. */
	const struct rte_mbuf *source;
	uint32_t offset;
};

/* Returns VECRING_PACKETS, or the counter that says why the mbuf cannot be sent. */
enum vecring_queue_counter vecring_tx_plan(struct vecring_tx_plan *plan,
					   const struct rte_mbuf *mbuf,
					   const struct vecring_ring *ring);

/* Write frame "index" of the plan, which has "len" bytes, and pad it. Go through them in order. */
void vecring_tx_build(struct vecring_tx_plan *plan, const struct rte_mbuf *mbuf, uint32_t index,
		      uint8_t *lines, uint32_t len);

/*
 * The features that a port can receive. No receive offload is consent to one: a program that
 * enables checksum offload or LRO expects finished frames, as from a NIC.
 */
uint64_t vecring_rx_features(const struct vecring_port *port);

/* Mark a received mbuf as its descriptor says. Returns false if that does not fit the frame. */
bool vecring_rx_describe(struct rte_mbuf *mbuf, struct vecring_desc desc);

#endif
