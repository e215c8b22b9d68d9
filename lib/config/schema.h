/* SPDX-License-Identifier: BSD-3-Clause */

/* What a program's configuration may hold, beside the options that all programs share. */
#ifndef VN_SCHEMA_H
#define VN_SCHEMA_H

#include "section.h"

/* A kind of section in the file, [KIND NAME], with options of its own. */
struct vn_section_kind {
	const char *name;
	const struct vn_option *options;

	/*
	 * Make room among the program's options for one more. Returns what its own options fill, or
	 * NULL with name->problem set.
	 */
	void *(*add)(void *options, const struct vn_section *section, struct vn_value *name);
};

struct vn_schema {
	const char *name; /* of the program, after "vecnet-" */
	const char *summary;
	const struct vn_option *options;
	const char *operand;                   /* the option that gets trailing words, or NULL */
	const struct vn_section_kind *section; /* or NULL */

	/* Keys among a port's device arguments, and the size of what they fill. May be NULL. */
	const struct vn_option *port_keys;
	size_t port_keys_size;
	void (*free_port_keys)(void *keys); /* what they point to; or NULL */
};

#endif
