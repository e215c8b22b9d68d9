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

/* Hook a port's queues. Free the hooks, which may be NULL, once the port is closed. */
int vn_mirror_watch(struct vn_mirror *mirror, struct vn_port *port, unsigned int directions,
		    struct vn_hook **hooks);

#endif
