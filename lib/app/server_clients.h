/* SPDX-License-Identifier: BSD-3-Clause */

/* The clients of the control socket. One thread serves them all, and waits for none. */
#ifndef VN_SERVER_CLIENTS_H
#define VN_SERVER_CLIENTS_H

struct vn_runtime;

/* Returns once the listening socket has been shut down. */
void vn_serve_clients(struct vn_runtime *rt, int listener);

#endif
