/* SPDX-License-Identifier: BSD-3-Clause */
#include "spec.h"

#include <stdlib.h>
#include <string.h>

#include "config/edit.h"
#include "policy.h"
#include "type.h"
#include "util/text.h"

/* A label must fit in a heading, so that the configuration can be written as a file. */
static bool
parse_label(struct vn_value *value)
{
	char text[VN_MAX_LABEL + 1];

	snprintf(text, sizeof(text), "%s", value->text);
	vn_make_printable(text, "");
	if (text[0] == '\0' || strcmp(text, value->text) != 0 || strchr(text, ']'))
		return vn_reject(value, "use 1 to %d bytes, with no ']' or control character",
				 VN_MAX_LABEL);
	return vn_parse_text(value);
}

const struct vn_option vn_common_port_keys[] = {
	{"label", 0, "NAME", NULL, parse_label, offsetof(struct vn_port_spec, label), 0, 0},
	{"bond", 0, "NAME", "a port is in one bond", vn_parse_text,
	 offsetof(struct vn_port_spec, bond), 0, 0},
	{0},
};

struct vn_port_spec *
vn_port_spec_new(struct vn_section *section, const struct vn_schema *schema)
{
	struct vn_port_spec *spec = section ? calloc(1, sizeof(*spec)) : NULL;

	if (!spec) {
		vn_section_free(section);
		return NULL;
	}
	spec->schema = schema;
	spec->section = section;
	spec->number = VN_ANY_NUMBER;
	section->parsed = spec;
	snprintf(spec->name, sizeof(spec->name), "%s", section->name);
	snprintf(spec->device, sizeof(spec->device), "%s", section->name);
	snprintf(spec->identity, sizeof(spec->identity), "%s", spec->device);
	spec->arguments = strdup("");
	spec->keys = calloc(1, (schema ? schema->port_keys_size : 0) ?: 1);
	if (spec->arguments && spec->keys)
		return spec;
	vn_port_spec_free(spec);
	return NULL;
}

struct vn_port_spec *
vn_port_spec_implied(const struct vn_port_type *type, const char *name,
		     const struct vn_schema *schema)
{
	struct vn_port_spec *spec =
		vn_port_spec_new(vn_section_of_port(name, "port", (struct vn_location){0}), schema);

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

const char *
vn_spec_absence(const struct vn_port_spec *spec)
{
	return spec->type->absence ? spec->type->absence(spec) : NULL;
}

bool
vn_spec_may_wait(const struct vn_port_spec *spec)
{
	return vn_port_policy.switching &&
	       (spec->restored || spec->type->traits.always_waits ||
		(spec->section->location.file && !vn_port_policy.dry_run));
}

bool
vn_specs_share_device(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	if (a->type != b->type)
		return false;
	if (a->type->shares_device)
		return a->type->shares_device(a, b);
	return strcmp(a->arguments, b->arguments) == 0 &&
	       (!a->settings || memcmp(a->settings, b->settings, a->type->settings_size) == 0);
}

bool
vn_type_can_change(const struct vn_port_type *type, const char *key)
{
	for (const char *const *name = type->live_arguments; name && *name; name++)
		if (strcmp(*name, key) == 0)
			return true;
	return false;
}

bool
vn_spec_can_change(const struct vn_port_spec *spec, const struct vn_entry *entry)
{
	return (entry->option || vn_type_can_change(spec->type, entry->key)) &&
	       vn_entry_leads(spec->section, entry);
}

void
vn_port_spec_free(struct vn_port_spec *spec)
{
	if (!spec)
		return;
	vn_section_free(spec->section);
	free(spec->arguments);
	if (spec->keys && spec->schema && spec->schema->free_port_keys)
		spec->schema->free_port_keys(spec->keys);
	free(spec->keys);
	free(spec->settings);
	free(spec->bond);
	free(spec->label);
	free(spec);
}
