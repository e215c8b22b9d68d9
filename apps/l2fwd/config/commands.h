/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that change a switch's ports, and "config show". See docs/ctl-reference.md. */
#ifndef L2FWD_COMMANDS_H
#define L2FWD_COMMANDS_H

#include "app/command.h"

int command_add(const struct vn_request *request);
int command_set(const struct vn_request *request);
int command_delete(const struct vn_request *request);
int command_show(const struct vn_request *request);
int command_restore(const struct vn_request *request);

/* reload.c */
int command_reload(const struct vn_request *request);

#endif
