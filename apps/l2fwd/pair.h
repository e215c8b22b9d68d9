/* SPDX-License-Identifier: BSD-3-Clause */

/* Pair mode: each receive queue's frames go to the same queue of the port's output. */
#ifndef L2FWD_PAIR_H
#define L2FWD_PAIR_H

#include "options.h"

int pair_plan(const struct options *options);

#endif
