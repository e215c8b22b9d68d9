/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef L2FWD_SWITCH_FORWARD_H
#define L2FWD_SWITCH_FORWARD_H

#include "state.h"

/* The task of each receive queue, which starts a struct switch_task. */
enum vn_task_state switch_poll(struct vn_task *task);

#endif
