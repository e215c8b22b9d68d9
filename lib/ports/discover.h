/* SPDX-License-Identifier: BSD-3-Clause */

/* The ports that the EAL has made from its own arguments, or found on the PCI bus. */
#ifndef VN_DISCOVER_H
#define VN_DISCOVER_H

#include "config/settings.h"

/* Open those that -p leaves in, and that -i does not name. */
int vn_ports_discover(const struct vn_settings *settings);

#endif
