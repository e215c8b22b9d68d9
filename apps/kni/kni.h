/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KNI_H
#define KNI_H

#include "app/runtime.h"
#include "ports/netdev/netdev.h"

/* One port's part of --config. */
struct placement {
	bool given;
	unsigned int rx_lcore, tx_lcore;
	unsigned int kernel_threads; /* each of which had an interface in DPDK's sample */
};

struct kni {
	struct vn_netdev_options netdev;
	struct placement placements[VN_MAX_DEVICES]; /* by port number */
	bool no_offload, promiscuous, monitor;
};

/* placement.c */
bool placement_parse(struct vn_value *value);
int placement_validate(const struct placement *placements);

/* receiver.c: add a task that gives one queue's frames to the kernel. */
int receiver_add(struct vn_queue *rxq, unsigned int slot);

#endif
