/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The thread that answers vecnet-ctl. It takes the control lock only while a command runs, so a
 * slow client holds up neither timers nor other clients.
 */
#ifndef VN_SERVER_H
#define VN_SERVER_H

#include "runtime.h"

int vn_server_start(struct vn_runtime *rt);
void vn_server_stop(void);

#endif
