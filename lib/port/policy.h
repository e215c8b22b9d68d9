/* SPDX-License-Identifier: BSD-3-Clause */

/* What the program asks of all its ports. It is fixed before the first one is opened. */
#ifndef VN_PORT_POLICY_H
#define VN_PORT_POLICY_H

#include <stdbool.h>
#include <stdint.h>

extern struct vn_port_policy {
	unsigned int queues; /* each way */
	unsigned int burst;
	uint32_t mtu;      /* 0 for the default */
	bool receive_only; /* it takes chains, and by default the largest frames that it can */
	bool promiscuous;
	bool bonding;          /* it polls the members of bonds */
	bool makes_interfaces; /* through which the host has addresses */
	bool busy_poll;
	bool dry_run; /* no port will be started, and no device may be taken */

	/*
	 * Ports come and go, and every worker may send on every port. A port then has a queue for
	 * each worker as far as it can, and the workers share what it has.
	 */
	bool switching;
	unsigned int
		bursts_held; /* the most that one worker holds at once, for all ports together */
	unsigned int spare_devices; /* how many of the ports to come may have rings of mbufs */

	/* NULL, or what gives the number that a port had in the last run, or VN_ANY_NUMBER. */
	int (*last_number)(const char *identity);
} vn_port_policy;

#endif
