/* SPDX-License-Identifier: BSD-3-Clause */

/* Kernel interfaces that a port uses, and that others make and delete. */
#ifndef VN_INTERFACE_H
#define VN_INTERFACE_H

#include <stdbool.h>

/* Why no port can use the interface now, or NULL. The text lasts until this thread's next call. */
const char *vn_interface_absence(const char *name);

#endif
