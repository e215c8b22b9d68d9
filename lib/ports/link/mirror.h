/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copies of the frames that chosen ports receive or send, for a reader on a vecring link. Each
 * worker copies straight into a ring of its own, and never waits for room. With no reader, a burst
 * costs one look at that ring. With one, a link's frames go through mbufs, so that their sender
 * cannot show the reader one thing and their destination another.
 */
#ifndef VN_MIRROR_H
#define VN_MIRROR_H

#include "filter/filter.h"
#include "port/port.h"

enum vn_directions {
	VN_MIRROR_RX = 1,
	VN_MIRROR_TX = 2,
};

struct vn_mirror {
	struct vn_port *port;     /* NULL if there is no mirror */
	struct vn_filter *filter; /* or NULL */
};

/* For tables of options. The field is a struct vn_section *. */
bool vn_parse_mirror_link(struct vn_value *value);

/* Open and plan the link, as a port that only sends. It takes the spec. */
int vn_mirror_open(struct vn_mirror *mirror, struct vn_port_spec *spec);

/* One port's hooks. */
struct vn_mirror_hooks {
	unsigned int directions;
	struct vn_hook hook[]; /* for its receive queues, and then its transmit queues */
};

/* For a planned port, with no direction yet. Free it once no worker uses the port. May be NULL. */
struct vn_mirror_hooks *vn_mirror_hooks_new(struct vn_mirror *mirror, const struct vn_port *port);

/* While the port runs, a vn_workers_call() must come between two of these. */
void vn_mirror_watch(struct vn_mirror_hooks *hooks, struct vn_port *port, unsigned int directions);

#endif
