/* SPDX-License-Identifier: BSD-3-Clause */
#include "model.h"

#include "config/edit.h"
#include "port_options.h"
#include "ports/types.h"

static struct vn_specs implied;

void
model_of_ports(struct vn_specs *specs)
{
	specs->count = 0;
	VN_FOREACH_PORT (port)
		if (!port->send_only)
			specs->spec[specs->count++] = port->spec;
}

void
model_free(struct vn_specs *specs)
{
	FOREACH_SPEC (spec, specs)
		if (!spec->port)
			vn_port_spec_free(spec);
	specs->count = 0;
}

int
model_append(struct vn_specs *specs, struct vn_port_spec *spec)
{
	int ret;

	if (specs->count < VN_MAX_PORTS) {
		specs->spec[specs->count++] = spec;
		return 0;
	}
	ret = vn_fail(VN_FULL, NULL, "", VN_TOO_MANY_PORTS, spec->name, VN_MAX_PORTS);
	if (!spec->port)
		vn_port_spec_free(spec);
	return ret;
}

struct vn_port_spec *
model_find(const struct vn_specs *specs, const char *identity)
{
	FOREACH_SPEC (spec, specs)
		if (strcmp(spec->identity, identity) == 0)
			return spec;
	return NULL;
}

/* A spec that fails is freed, so its error must not point at it. */
static int
parse_or_free(struct vn_port_spec **result)
{
	const int ret = *result ? vn_port_parse(*result) : vn_no_memory();

	if (ret < 0) {
		vn_error_forget_section();
		vn_port_spec_free(*result);
		*result = NULL;
	}
	return ret;
}

int
model_parse(struct vn_port_spec **result, const char *text, const struct vn_schema *schema)
{
	if (strlen(text) >= VN_MAX_PORT_TEXT)
		return vn_bad_input("the port's text is too long: use under %d bytes",
				    VN_MAX_PORT_TEXT);
	*result = vn_port_spec_new(vn_section_of_port(text, "", (struct vn_location){0}), schema);
	if (*result)
		(*result)->added = true;
	return parse_or_free(result);
}

int
model_respecify(struct vn_port_spec **result, const struct vn_port_spec *like,
		struct vn_section *section)
{
	struct vn_port_spec *spec = *result = vn_port_spec_new(section, like->schema);
	char *text;
	int ret;

	if (spec) {
		spec->type = like->type;
		spec->number = like->number;
		spec->found = like->found;
		spec->added = like->added;
		spec->restored = like->restored;
	}
	ret = parse_or_free(result);
	if (ret < 0)
		return ret;
	memcpy(spec->identity, like->identity, sizeof(spec->identity));
	text = vn_section_text(section);
	if (text) {
		free(section->text);
		section->text = text;
	}
	return 0;
}

int
model_init(void)
{
	int ret = 0;

	VN_FOREACH_PORT (port) {
		struct vn_port_spec *spec;

		if (ret < 0 || !(port->spec->found || port->type->traits.local))
			continue;
		ret = model_respecify(&spec, port->spec, vn_section_copy(port->spec->section))
			      ?: model_append(&implied, spec);
	}
	return ret;
}

static int
append_implied(struct vn_specs *specs, bool found)
{
	int ret = 0;

	FOREACH_SPEC (like, &implied) {
		struct vn_port_spec *spec;

		if (ret < 0 || like->found != found)
			continue;
		if (model_find(specs, like->identity))
			return vn_bad_key(model_find(specs, like->identity)->section, "",
					  VN_IS_HOST_PORT, like->name, like->name);
		ret = model_respecify(&spec, like, vn_section_copy(like->section))
			      ?: model_append(specs, spec);
	}
	return ret;
}

static int
append_named(struct vn_specs *specs, const struct vn_section *section,
	     const struct vn_schema *schema)
{
	struct vn_section *copy = vn_section_copy(section);
	struct vn_port_spec *spec = vn_port_spec_new(copy, schema);
	int ret;

	/* At the start, the section itself has given its warnings. */
	if (spec)
		copy->is_copy = section->parsed;
	ret = parse_or_free(&spec) ?: model_append(specs, spec);
	if (ret < 0)
		return ret;
	specs->count--;
	ret = vn_port_identify(spec, specs);
	specs->count++;
	return ret;
}

/* Without -i, the EAL's ports keep its numbers, which may have gaps. */
static void
number(const struct vn_specs *specs, bool keep_found)
{
	bool taken[VN_MAX_PORTS] = {0};

	FOREACH_SPEC (spec, specs) {
		if (!keep_found || !spec->found)
			spec->number = (int)((bool *)memchr(taken, false, sizeof(taken)) - taken);
		taken[spec->number] = true;
	}
}

int
model_of_settings(struct vn_specs *specs, const struct vn_settings *settings,
		  const struct options *options)
{
	int ret;

	specs->count = 0;
	ret = append_implied(specs, true);
	for (unsigned int i = 0; ret == 0 && i < settings->ports.count; i++)
		ret = append_named(specs, settings->ports.section[i], settings->schema);
	ret = ret ?: append_implied(specs, false);
	if (ret < 0)
		return ret;
	number(specs, settings->ports.count == 0);
	ret = port_options_apply(&options->port_options, specs);
	FOREACH_SPEC (spec, specs)
		ret = ret ?: model_resolve_wire(spec, specs);
	return ret ?: model_validate(specs);
}

int
model_resolve_wire(struct vn_port_spec *spec, const struct vn_specs *specs)
{
	struct port_keys *keys = spec->keys;
	unsigned int index;
	int ret = keys->xconnect ? vn_specs_lookup(specs, keys->xconnect, &index) : 0;

	if (!keys->xconnect || ret < 0)
		return vn_error_blame(ret, spec->section, "xconnect");
	free(keys->xconnect);
	keys->xconnect = strdup(specs->spec[index]->identity);
	VN_FOREACH_ENTRY (entry, spec->section) {
		if (entry->option && strcmp(entry->key, "xconnect") == 0) {
			free(entry->value);
			entry->value = strdup(specs->spec[index]->identity);
			ret = entry->value ? ret : -1;
		}
	}
	return keys->xconnect && ret == 0 ? 0 : vn_no_memory();
}
