/* SPDX-License-Identifier: BSD-3-Clause */

/* Counters for people: a table redrawn on a terminal, and plain lines anywhere else. */
#ifndef VN_DISPLAY_H
#define VN_DISPLAY_H

#include "runtime.h"

/* Show the rates every --stats-period, on the control thread. */
void vn_display_start(const struct vn_runtime *rt);

/* The rest are for the thread that holds the control lock. */
void vn_display_port(const struct vn_port *port);
void vn_display_totals(const struct vn_runtime *rt);

/* Start every count, and the time that they cover, from 0. */
void vn_zero_counters(struct vn_runtime *rt);

#endif
