/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copies of the frames that chosen queues receive or send, for a reader on a vecring link. Each
 * worker copies straight into a ring of its own, and never waits for room. With no reader, a burst
 * costs one test.
 */
#ifndef VN_MIRROR_H
#define VN_MIRROR_H

#include "filter/filter.h"
#include "runtime.h"

enum vn_directions {
	VN_MIRROR_RX = 1,
	VN_MIRROR_TX = 2,
};

struct vn_mirror {
	struct vn_port_spec spec; /* with no name if there is no mirror */
	struct vn_filter *filter; /* or NULL */
	struct vn_port *port;
};

/* For tables of options. */
bool vn_parse_mirror_link(struct vn_value *value); /* struct vn_port_spec */

/* In "plan": add the link, as a port that only sends. */
int vn_mirror_plan(struct vn_runtime *rt, struct vn_mirror *mirror);

/* Call before any worker uses the port. */
void vn_mirror_watch(const struct vn_mirror *mirror, struct vn_port *port, unsigned int directions);

#endif
