/* SPDX-License-Identifier: BSD-3-Clause */

/* --mirror, for both modes. */
#ifndef L2FWD_MIRRORING_H
#define L2FWD_MIRRORING_H

#include "options.h"

/* Open the link, if there is one. */
int mirroring_plan(const struct options *options);

/* Refuse a mirror key if there is no mirror. */
int mirroring_validate(const struct vn_port_spec *spec);

/*
 * Get ready to mirror a planned port; do so as its keys now say; and free what that took, once no
 * worker uses the port.
 */
int mirroring_prepare(const struct vn_port *port);
void mirroring_follow(struct vn_port *port);
void mirroring_release(const struct vn_port *port);

/* As the key is written. */
const char *mirroring_direction(const struct vn_port *port);

#endif
