/* SPDX-License-Identifier: BSD-3-Clause */

/* What DPDK's drivers need of a program, and do not say through ethdev. */
#ifndef VN_DRIVERS_H
#define VN_DRIVERS_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ethdev.h>

enum vn_interrupts {
	VN_LONE_QUEUE_INTERRUPT, /* those of several queues may not be independent */
	VN_SELF_MASKING_INTERRUPTS,
	VN_NO_INTERRUPTS,
};

struct vn_driver {
	const char *name;
	bool software;    /* it gives any number of frames, and its MTU is only a number */
	uint16_t step;    /* it rounds a receive burst down to a multiple of this */
	uint8_t tag_room; /* what its MTU must have in addition, for frames with two tags to pass */
	enum vn_interrupts interrupts;
	bool leads_to_nics;    /* though it is a virtual device */
	bool owns_interface;   /* so the kernel interface that it names is not the host's */
	bool counts_as_82599;  /* a full ring by queue alone, and filtered frames only in a total */
	bool virtual_function; /* whose host decides what it may have */
	bool queues_power_of_2; /* their number */

	/* For a driver that does not name its burst functions. */
	void (*find_paths)(uint16_t port, struct rte_eth_burst_mode *rx,
			   struct rte_eth_burst_mode *tx);
};

/* Never NULL: an unknown driver gets what is safe for all. */
const struct vn_driver *vn_driver_find(const char *name);

/* The burst functions of a started port. Returns false if they are not known. */
bool vn_driver_paths(const struct vn_driver *driver, uint16_t port, struct rte_eth_burst_mode *rx,
		     struct rte_eth_burst_mode *tx);

/* Debian's package of a virtual device's driver, if DPDK has such a driver and it is not loaded. */
const char *vn_driver_package(const char *device);

#endif
