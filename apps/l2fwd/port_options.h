/* SPDX-License-Identifier: BSD-3-Clause */

/* --port-options "PORT,KEYS": keys for a port that -i does not name, such as one of the EAL's. */
#ifndef L2FWD_PORT_OPTIONS_H
#define L2FWD_PORT_OPTIONS_H

#include "port/spec.h"

/* The field is a struct vn_sections. */
bool port_options_parse(struct vn_value *value);

int port_options_validate(const struct vn_sections *list);

/* Add the keys to those of these ports. */
int port_options_apply(const struct vn_sections *list, const struct vn_specs *specs);

#endif
