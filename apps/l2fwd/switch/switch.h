/* SPDX-License-Identifier: BSD-3-Clause */

/* Switch mode. state.h opens with its design. */
#ifndef L2FWD_SWITCH_H
#define L2FWD_SWITCH_H

#include "options.h"

/* Ask the runtime for what a switch needs. */
void switch_validate(struct vn_runtime *rt, const struct options *options);

int switch_plan(const struct options *options);

#endif
