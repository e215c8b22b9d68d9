/* SPDX-License-Identifier: BSD-3-Clause */
#include "mirroring.h"

#include "ports/link/mirror.h"

static struct vn_mirror mirror;
static uint64_t default_direction;
static struct vn_mirror_hooks *hooks[VN_MAX_PORTS];

int
mirroring_plan(const struct options *options)
{
	mirror.filter = options->mirror_filter;
	default_direction = options->mirror_direction ?: DIRECTIONS_BOTH;
	return options->mirror_spec ? vn_mirror_open(&mirror, options->mirror_spec) : 0;
}

static unsigned int
directions_of(const struct vn_port *port)
{
	/* A bond's frames are copied at its members. */
	return mirror.port && !port->type->traits.is_bond
		       ? (port_keys(port)->mirror ?: default_direction) & DIRECTIONS_BOTH
		       : 0;
}

int
mirroring_validate(const struct vn_port_spec *spec)
{
	if (((const struct port_keys *)spec->keys)->mirror && !mirror.port)
		return vn_bad_key(
			spec->section, "mirror",
			"%s has a mirror key, and there is no mirror: start with --mirror",
			spec->name);
	return 0;
}

int
mirroring_prepare(const struct vn_port *port)
{
	return !mirror.port || (hooks[port->id] = vn_mirror_hooks_new(&mirror, port))
		       ? 0
		       : vn_no_memory();
}

void
mirroring_follow(struct vn_port *port)
{
	if (hooks[port->id])
		vn_mirror_watch(hooks[port->id], port, directions_of(port));
}

void
mirroring_release(const struct vn_port *port)
{
	free(hooks[port->id]);
	hooks[port->id] = NULL;
}

const char *
mirroring_direction(const struct vn_port *port)
{
	static const char *const names[] = {"none", "rx", "tx", "both"};

	return names[directions_of(port)];
}
