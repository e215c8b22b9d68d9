/* SPDX-License-Identifier: BSD-3-Clause */

/* --kni: kernel interfaces, for the ports' control traffic. */
#ifndef L2FWD_PUNT_H
#define L2FWD_PUNT_H

#include "ports/netdev/netdev.h"

struct punt_options {
	bool on, rules_given, offload;
	struct vn_punt_rules rules;
	struct vn_netdev_options netdev;
};

bool punt_parse(struct vn_value *value);
int punt_validate(struct punt_options *options, bool mac_updating);

/* For pair mode: an interface on each port. The forwarding tasks must exist before the opening. */
int punt_plan(const struct punt_options *options);
int punt_open(void);

#endif
