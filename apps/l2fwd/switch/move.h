/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef L2FWD_MOVE_H
#define L2FWD_MOVE_H

#include "sched/task.h"

/* A link's task's "may_move". */
bool switch_may_move(struct vn_task *task, unsigned int worker);

#endif
