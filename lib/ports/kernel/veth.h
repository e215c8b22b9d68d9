/* SPDX-License-Identifier: BSD-3-Clause */
/* The host's end of a veth pair whose other end is in a container. */
#ifndef VN_VETH_H
#define VN_VETH_H

/* Keep its frames from the host's own stack, and then set it up. This can be repeated. */
int vn_veth_take(const char *title, const char *name);

#endif
