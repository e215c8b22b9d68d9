/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_options.h"

#include "port_keys.h"

bool
port_options_parse(struct vn_value *value)
{
	struct vn_sections *list = value->field;
	struct vn_section *section;

	if (strlen(value->text) >= VN_MAX_PORT_TEXT)
		return vn_reject(value, "too long: use under %d bytes", VN_MAX_PORT_TEXT);
	if (list->count == VN_MAX_PORTS)
		return vn_reject(value, "too many: use at most %d", VN_MAX_PORTS);
	value->adds = true;
	section = vn_section_of_port(value->text, value->source, value->location);
	if (section && vn_sections_add(list, section))
		return true;
	vn_section_free(section);
	return vn_reject(value, "out of memory");
}

static int
validate(struct vn_section *section)
{
	struct vn_port_spec scratch = {0};
	struct port_keys keys = {0};
	const int ret = vn_section_parse(section, port_key_table, &keys)
				?: vn_section_parse(section, vn_common_port_keys, &scratch);
	bool all_known = section->count > 0;

	port_keys_free(&keys);
	free(scratch.label);
	VN_FOREACH_ENTRY (entry, section)
		all_known &= entry->option || strcmp(entry->key, "mac") == 0;
	if (ret < 0 || all_known)
		return ret;
	return vn_section_reject(section, NULL,
				 "use a port's number or name, and then keys from " PORT_KEY_NAMES
				 ", such as 0,vlan=10");
}

int
port_options_validate(const struct vn_sections *list)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < list->count; i++)
		ret = validate(list->section[i]);
	return ret;
}

static int
apply(const struct vn_section *options, const struct vn_specs *specs)
{
	struct vn_port_spec *spec;
	unsigned int index;
	int ret;

	if (vn_specs_lookup(specs, options->name, &index) < 0)
		return vn_bad_option("port-options", "correct --port-options '%.600s'",
				     options->text);
	spec = specs->spec[index];
	if (vn_section_rest_entry(options, 0) && !vn_type_can_change(spec->type, "mac"))
		return vn_section_reject(
			options, NULL,
			"only a switch's kernel interface takes mac= here: give it with the port's other device arguments");
	if (!vn_section_add_words(spec->section, strchr(options->text, ',') + 1, options->location))
		return vn_no_memory();
	ret = vn_section_parse(spec->section, port_key_table, spec->keys)
		      ?: vn_section_parse(spec->section, vn_common_port_keys, spec);
	if (spec->port)
		vn_port_take_spec(spec->port, spec);
	return ret == 0 && vn_section_rest_entry(options, 0) ? spec->type->parse(spec) : ret;
}

int
port_options_apply(const struct vn_sections *list, const struct vn_specs *specs)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < list->count; i++)
		ret = apply(list->section[i], specs);
	return ret;
}
