/* SPDX-License-Identifier: BSD-3-Clause */
#include "spec.h"

#include <stdlib.h>
#include <string.h>

struct vn_port_spec *
vn_port_spec_new(struct vn_section *section, size_t keys_size)
{
	struct vn_port_spec *spec = section ? calloc(1, sizeof(*spec)) : NULL;

	if (!spec) {
		vn_section_free(section);
		return NULL;
	}
	spec->section = section;
	section->parsed = spec;
	snprintf(spec->name, sizeof(spec->name), "%s", section->name);
	snprintf(spec->device, sizeof(spec->device), "%s", section->name);
	spec->arguments = strdup("");
	spec->keys = calloc(1, keys_size ?: 1);
	if (spec->arguments && spec->keys)
		return spec;
	vn_port_spec_free(spec);
	return NULL;
}

struct vn_port_spec *
vn_port_spec_implied(const struct vn_port_type *type, const char *name, size_t keys_size)
{
	struct vn_port_spec *spec = vn_port_spec_new(
		vn_section_of_port(name, "port", (struct vn_location){0}), keys_size);

	if (spec)
		spec->type = type;
	return spec;
}

bool
vn_port_spec_set_arguments(struct vn_port_spec *spec, const char *arguments)
{
	char *copy = strdup(arguments);

	if (!copy)
		return false;
	free(spec->arguments);
	spec->arguments = copy;
	return true;
}

void
vn_port_spec_free(struct vn_port_spec *spec)
{
	if (!spec)
		return;
	vn_section_free(spec->section);
	free(spec->arguments);
	free(spec->keys);
	free(spec);
}
