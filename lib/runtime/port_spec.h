/* SPDX-License-Identifier: BSD-3-Clause */

/* What -i names, checked without touching any device or file. */
#ifndef VN_PORT_SPEC_H
#define VN_PORT_SPEC_H

#include <net/if.h>

#include "option.h"

#define VN_MAX_PORT_TEXT 8192

enum vn_port_kind {
	VN_PORT_VIRTUAL,
	VN_PORT_VECRING,
	VN_PORT_PCI,
	VN_PORT_KERNEL,
	VN_PORT_HOST, /* no device: a kernel interface of the program's own, by itself */
};

struct vn_port_spec {
	enum vn_port_kind kind;
	uint32_t lines;       /* of each vecring ring */
	char name[160];       /* as typed, up to the first comma; a PCI address in full */
	char arguments[2048]; /* for the driver */
};

/*
 * Take a program's own keys out of a port's text, which value->text is and which it may shorten.
 * "index" is the port's place among those of -i. On failure, value->problem says why.
 */
typedef bool vn_port_keys_fn(char *text, unsigned int index, struct vn_value *value);

/* On failure, value->problem says why. */
bool vn_port_spec_parse(struct vn_port_spec *spec, struct vn_value *value);

#endif
