/* SPDX-License-Identifier: BSD-3-Clause */

/* Ports joining and leaving, in the steps of a struct vn_port_user. */
#ifndef L2FWD_SWITCH_MEMBER_H
#define L2FWD_SWITCH_MEMBER_H

#include "state.h"

int member_prepare(struct vswitch *sw, struct vn_port *port);
void member_join(struct vswitch *sw, struct member *member);
void member_leave(struct vswitch *sw, struct member *member);
void member_release(struct vswitch *sw, struct member *member);
void member_describe(const struct vswitch *sw, const struct member *member, struct json_t *object);

#endif
