/* SPDX-License-Identifier: BSD-3-Clause */

/* What -i names, checked without touching any device or file. */
#ifndef VN_PORT_SPEC_H
#define VN_PORT_SPEC_H

#include <net/if.h>

#include "option.h"

enum vn_port_kind {
	VN_PORT_VIRTUAL,
	VN_PORT_VECRING,
	VN_PORT_PCI,
	VN_PORT_KERNEL,
};

struct vn_port_spec {
	enum vn_port_kind kind;
	uint32_t lines;       /* of each vecring ring */
	char name[160];       /* as typed, up to the first comma; a PCI address in full */
	char arguments[2048]; /* for the driver */
};

/* On failure, value->problem says why. */
bool vn_port_spec_parse(struct vn_port_spec *spec, struct vn_value *value);

#endif
