/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef UNIT_LOOP_PORT_H
#define UNIT_LOOP_PORT_H

#include "port/port.h"

extern const struct vn_port_type loop_type;

#endif
