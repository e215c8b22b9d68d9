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

int
port_options_validate(const struct vn_sections *list)
{
	for (unsigned int i = 0; i < list->count; i++) {
		struct vn_section *section = list->section[i];
		const int ret = vn_section_parse(section, port_key_table, &(struct port_keys){0});
		bool all_known = section->count > 0;

		if (ret < 0)
			return ret;
		for (unsigned int n = 0; n < section->count; n++)
			all_known &= section->entries[n].option != NULL;
		if (!all_known)
			return vn_section_reject(
				section, NULL,
				"use a port's number or name, and then keys from vlan, trunk, uplink, "
				"static, check-source, max-macs and mirror, such as 0,vlan=10");
	}
	return 0;
}

static int
apply(const struct vn_section *options)
{
	struct vn_port *port;

	if (vn_port_lookup(options->name, &port) < 0)
		return vn_bad_option("port-options", "correct --port-options '%.600s'",
				     options->text);
	if (!vn_section_add_words(port->spec->section, strchr(options->text, ',') + 1,
				  options->location))
		return vn_no_memory();
	return vn_section_parse(port->spec->section, port_key_table, port->spec->keys);
}

int
port_options_apply(const struct vn_sections *list)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < list->count; i++)
		ret = apply(list->section[i]);
	return ret;
}
