/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's life in the switch, in the steps of a struct vn_port_user. update.h has the other. */
#ifndef L2FWD_MEMBER_H
#define L2FWD_MEMBER_H

#include "state.h"

int member_prepare(struct vswitch *sw, struct vn_port *port);
void member_leave(struct vswitch *sw, struct member *member);
void member_release(struct member *member);
void member_forget(struct vswitch *sw, struct member *member);
void member_describe(const struct vswitch *sw, const struct member *member, struct json_t *object);

#endif
