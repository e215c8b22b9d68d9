/* SPDX-License-Identifier: BSD-3-Clause */

/* What names a port, parsed and checked without touching any device or file. */
#ifndef VN_PORT_SPEC_H
#define VN_PORT_SPEC_H

#include "config/section.h"

#define VN_MAX_PORT_NAME 160
#define VN_MAX_PORT_ARGUMENTS 2048

struct vn_port_type;

struct vn_port_spec {
	const struct vn_port_type *type;
	struct vn_section *section; /* what was written; its "parsed" is this spec */
	void *keys;                 /* the program's own, as its schema has parsed them */

	char name[VN_MAX_PORT_NAME];   /* as typed, up to the first comma; a PCI address in full */
	char device[VN_MAX_PORT_NAME]; /* the same, alike for every way to write it */
	char *arguments;               /* for the type */
	bool found;                    /* the EAL has made its device */
};

/* A spec with no arguments and zeroed keys. It takes the section, even when it returns NULL. */
struct vn_port_spec *vn_port_spec_new(struct vn_section *section, size_t keys_size);

/* The same for a port that the user has not named. */
struct vn_port_spec *vn_port_spec_implied(const struct vn_port_type *type, const char *name,
					  size_t keys_size);

/* Keeps a copy. Returns false if memory runs out. */
bool vn_port_spec_set_arguments(struct vn_port_spec *spec, const char *arguments);

void vn_port_spec_free(struct vn_port_spec *spec);

#endif
