/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KNI_H
#define KNI_H

#include "runtime/bridge.h"

/* One port's part of --config. */
struct placement {
	bool given;
	unsigned int rx_lcore, tx_lcore;
	unsigned int kernel_threads; /* each of which had an interface in DPDK's sample */
};

struct kni {
	struct vn_bridge_options bridge;
	struct placement placements[VN_MAX_PORTS]; /* by port number */
	bool no_offload, promiscuous, monitor;
};

/* placement.c */
bool placement_parse(struct vn_value *value);
int placement_check(const struct placement *placements, const struct vn_runtime *rt);

/* receiver.c: add a task that gives one queue's frames to the kernel. */
int receiver_add(struct vn_runtime *rt, struct vn_queue *rxq, unsigned int slot);

#endif
