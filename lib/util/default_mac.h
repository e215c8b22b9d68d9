/* SPDX-License-Identifier: BSD-3-Clause */

/* The address of a port that was given none: the same at each start, and another on each host. */
#ifndef VN_DEFAULT_MAC_H
#define VN_DEFAULT_MAC_H

#include <stdint.h>

/* The text tells the port from the others of this host. */
__attribute__((format(printf, 2, 3))) void vn_default_mac(uint8_t mac[6], const char *format, ...);

/* The same for a kernel interface. "owner" is its program's lasting name, or NULL. */
void vn_default_interface_mac(uint8_t mac[6], const char *name, const char *owner);

#endif
