/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A switch's configuration is a list of port specs. There are two: the configured ports, which the
 * options and the file give, and the running ones, which commands may have changed since.
 *
 *   model.c      making such lists
 *   validate.c   checking one as a whole
 *   delta.c      the difference between the two, and laying it over a new configuration
 *   state.c      the file that keeps that difference
 *   kernel.c     the part of that file that is the kernel's interface
 *   show.c       the running configuration as a file
 *   running.c    the start, and saving a change as it is made
 *   commands.c   the commands that change ports
 *   reload.c     reading the configuration again
 *
 * Every change builds the whole list that it wants, checks it, and hands it to vn_change_apply().
 */
#ifndef L2FWD_MODEL_H
#define L2FWD_MODEL_H

#include "options.h"

/* Once the ports are open: note those that no text names, which are the EAL's and the kernel's. */
int model_init(void);

/* The ports that these settings give, numbered as a first start would. Free them in any case. */
int model_of_settings(struct vn_specs *specs, const struct vn_settings *settings,
		      const struct options *options);

/* The running ports' own specs, but for the mirror's. */
void model_of_ports(struct vn_specs *specs);

/* Free those that are no port's. */
void model_free(struct vn_specs *specs);

/* Append a spec, or free it if the list is full. */
int model_append(struct vn_specs *specs, struct vn_port_spec *spec);

/* Or NULL. */
struct vn_port_spec *model_find(const struct vn_specs *specs, const char *identity);

/* Parse a port as "port add" takes it. */
int model_parse(struct vn_port_spec **result, const char *text, const struct vn_schema *schema);

/* Make a spec of the same port as "like", from a section that it takes. NULL is a lack of memory.
 */
int model_respecify(struct vn_port_spec **result, const struct vn_port_spec *like,
		    struct vn_section *section);

/* Have a new spec's xconnect= name the other port by its identity, which no change can move. */
int model_resolve_wire(struct vn_port_spec *spec, const struct vn_specs *specs);

/* Check each new spec, and all of them against each other. */
int model_validate(const struct vn_specs *specs);

/* After that has failed for a conflict between two ports: the one that its error is not about. */
extern const struct vn_port_spec *model_rival;

static inline const struct port_keys *
spec_keys(const struct vn_port_spec *spec)
{
	return spec->keys;
}

#endif
