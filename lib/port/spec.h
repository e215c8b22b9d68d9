/* SPDX-License-Identifier: BSD-3-Clause */

/* What names a port, parsed and checked without touching any device or file. */
#ifndef VN_PORT_SPEC_H
#define VN_PORT_SPEC_H

#include "config/settings.h"

#define VN_MAX_PORT_NAME 160
#define VN_MAX_PORT_ARGUMENTS 2048

#define VN_MAX_LABEL 64 /* of label=; a heading's may be longer */
#define VN_ANY_NUMBER (-1)

struct vn_port;
struct vn_port_type;

struct vn_port_spec {
	const struct vn_port_type *type;
	const struct vn_schema *schema; /* or NULL, for no keys of a program's */
	struct vn_port *port;           /* that has it, or NULL */
	struct vn_section *section;     /* what was written; its "parsed" is this spec */
	void *keys;                     /* the program's own, as its schema has parsed them */

	char name[VN_MAX_PORT_NAME];   /* as typed, up to the first comma; a PCI address in full */
	char device[VN_MAX_PORT_NAME]; /* the same, alike for every way to write it */
	char identity[VN_MAX_PORT_NAME + 8]; /* that, with "#2" for a link's second end */
	char *bond;      /* the name of the bond that it is a member of, or NULL */
	void *settings;  /* as its type's keys have parsed them */
	char *label;     /* or NULL */
	int number;      /* that it has or should have, or VN_ANY_NUMBER */
	char *arguments; /* for the type */
	bool found;      /* the EAL has made its device */
	bool added;      /* by a command, and not by the configuration */
	bool restored;   /* so added in an earlier run; no error of its device is fatal */
};

struct vn_specs {
	unsigned int count;
	struct vn_port_spec *spec[VN_MAX_PORTS];
};

#define FOREACH_SPEC(each, specs)                                                                  \
	for (struct vn_port_spec *const *at_ = (specs)->spec, *each;                               \
	     at_ < (specs)->spec + (specs)->count && (each = *at_); at_++)

/* The keys that every program's ports have. They fill the spec. */
extern const struct vn_option vn_common_port_keys[];

/* A spec with no arguments and zeroed keys. It takes the section, even when it returns NULL. */
struct vn_port_spec *vn_port_spec_new(struct vn_section *section, const struct vn_schema *schema);

/* The same for a port that the user has not named. */
struct vn_port_spec *vn_port_spec_implied(const struct vn_port_type *type, const char *name,
					  const struct vn_schema *schema);

/* Keeps a copy. Returns false if memory runs out. */
bool vn_port_spec_set_arguments(struct vn_port_spec *spec, const char *arguments);

/* Why its device cannot be had now, or NULL. The text lasts until this thread's next call. */
const char *vn_spec_absence(const struct vn_port_spec *spec);

/* Whether its port waits for a missing device. If not, that is an error. */
bool vn_spec_may_wait(const struct vn_port_spec *spec);

/* Whether a port can go from one spec to the other and keep its device. */
bool vn_specs_share_device(const struct vn_port_spec *a, const struct vn_port_spec *b);

/* Whether this key is a device argument that a port of the type can change in place. */
bool vn_type_can_change(const struct vn_port_type *type, const char *key);

/* For a loop over its entries: whether this is the first of a key that can change in place. */
bool vn_spec_can_change(const struct vn_port_spec *spec, const struct vn_entry *entry);

void vn_port_spec_free(struct vn_port_spec *spec);

#endif
