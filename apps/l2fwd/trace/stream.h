/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands "trace" and "capture", whose answers are streams. control/socket.h has their form.
 */
#ifndef L2FWD_STREAM_H
#define L2FWD_STREAM_H

#include "app/command.h"
#include "tap.h"

int stream_start(struct vswitch *sw, const struct vn_request *request, bool traces);

/* "stream end ID": have that one send what its rings hold, and its last piece. */
int stream_end(const struct vn_request *request);

#endif
