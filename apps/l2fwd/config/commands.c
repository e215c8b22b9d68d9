/* SPDX-License-Identifier: BSD-3-Clause */
#include "commands.h"

#include "app/json.h"
#include "config/edit.h"
#include "kernel.h"
#include "running.h"
#include "show.h"
#include "state.h"

/* Make the change unless "error" says otherwise, and answer with the first port of this list. */
static int
change(const struct vn_request *request, int error, struct vn_specs *wanted, const char *list,
       const struct vn_port *port)
{
	json_t *outcome;
	int ret = error ?: model_validate(wanted);

	if (ret < 0)
		return running_refuse(ret, NULL, wanted);
	outcome = json_object();
	ret = running_change(request->rt, wanted, &configured_ports, outcome);
	if (ret == 0)
		ret = vn_answer(request, list ? json_incref(json_array_get(
							json_object_get(outcome, list), 0))
					      : vn_describe_port(request->rt, port));
	json_decref(outcome);
	return ret;
}

static int
refuse_twin(const struct vn_port_spec *spec)
{
	VN_FOREACH_PORT (port)
		if (strcmp(port->spec->device, spec->device) == 0)
			return vn_fail(
				VN_EXISTS, NULL, "",
				"%s is port %u already: change it with 'port set', or delete it first",
				spec->name, port->number);
	return 0;
}

int
command_add(const struct vn_request *request)
{
	struct vn_port_spec *spec;
	struct vn_specs wanted;
	int ret;

	model_of_ports(&wanted);
	ret = model_parse(&spec, request->arguments[0], request->rt->settings.schema)
		      ?: model_append(&wanted, spec);
	return change(request, ret ?: refuse_twin(spec) ?: model_resolve_wire(spec, &wanted), &wanted, "added", NULL);
}

/* Give a wanted port another xconnect=, or with NULL none. */
static int
rewire(struct vn_port_spec **wanted, const char *other)
{
	struct vn_port_spec *new;
	const int ret = model_respecify(
		&new, *wanted,
		vn_section_replace(vn_section_copy((*wanted)->section), "xconnect", other));

	*wanted = ret == 0 ? new : *wanted;
	return ret;
}

static bool
names(const struct vn_port_spec *spec, const struct vn_port_spec *other)
{
	return spec_keys(spec)->xconnect && strcmp(spec_keys(spec)->xconnect, other->identity) == 0;
}

/* The other end of a wire must not start to switch when this one goes. */
static int
keep_wired(struct vn_specs *wanted, const struct vn_port_spec *leaving)
{
	for (unsigned int i = 0; i < wanted->count; i++)
		if (names(leaving, wanted->spec[i]) && !spec_keys(wanted->spec[i])->xconnect)
			return rewire(&wanted->spec[i], leaving->identity);
	return 0;
}

/* no-xconnect works on either end, whichever has the key. */
static int
unwire(struct vn_specs *wanted, const struct vn_port_spec *end)
{
	for (unsigned int i = 0; i < wanted->count; i++)
		if (names(wanted->spec[i], end))
			return rewire(&wanted->spec[i], NULL);
	return 0;
}

int
command_delete(const struct vn_request *request)
{
	struct vn_specs running, wanted = {0};
	struct vn_port *port;
	const int ret = vn_port_lookup(request->arguments[0], &port);

	if (ret < 0)
		return ret;
	if (port->made_by)
		return vn_bad_input("%s lasts as long as the switch: restart without %s",
				    port->name, port->made_by);
	model_of_ports(&running);
	FOREACH_SPEC (spec, &running)
		if (spec != port->spec)
			wanted.spec[wanted.count++] = spec;
	return change(request, keep_wired(&wanted, port->spec), &wanted, "deleted", NULL);
}

/* The key that an entry of "port set" is about. */
static const char *
key_of(const struct vn_entry *entry)
{
	return !entry->option && !entry->value && strncmp(entry->key, "no-", 3) == 0
		       ? entry->key + 3
		       : entry->key;
}

static int
check_key(const struct vn_port_spec *edit, const struct vn_entry *entry)
{
	const char *key = key_of(entry);
	char own[128] = "";

	if (vn_option_find(port_key_table, key) || vn_option_find(vn_common_port_keys, key) ||
	    vn_type_can_change(edit->type, key))
		return 0;
	if (edit->type->keys && vn_option_find(edit->type->keys, key))
		return vn_bad_key(NULL, key,
				  "%s's %s cannot change: delete the port, and add it again",
				  edit->name, key);
	if (strcmp(key, "mtu") == 0)
		return vn_bad_key(
			NULL, key,
			"%s's MTU is not a key: restart the switch with --mtu, and set a kernel interface's with 'ip link'",
			edit->name);
	for (const char *const *name = edit->type->live_arguments; name && *name; name++)
		snprintf(strchr(own, '\0'), sizeof(own) - strlen(own), "%s, ", *name);
	return vn_bad_key(
		NULL, key,
		"'%.100s' is no key that can be set: use %s" PORT_KEY_NAMES
		", or no-KEY to remove one; for a device's other arguments, delete the port and add it again",
		entry->word, own);
}

/* Parse the keys by themselves first, so that an error quotes what was typed. */
static int
parse_edit(struct vn_port_spec *edit)
{
	int ret = vn_section_parse(edit->section, port_key_table, edit->keys)
			  ?: vn_section_parse(edit->section, vn_common_port_keys, edit);

	if (ret == 0 && edit->type->keys)
		ret = (edit->settings = calloc(1, edit->type->settings_size))
			      ? vn_section_parse(edit->section, edit->type->keys, edit->settings)
			      : vn_no_memory();
	VN_FOREACH_ENTRY (entry, edit->section)
		ret = ret ?: check_key(edit, entry);
	return ret;
}

static struct vn_section *
edited(const struct vn_section *old, const struct vn_section *edit)
{
	struct vn_section *section = vn_section_copy(old);

	VN_FOREACH_ENTRY (entry, edit) {
		char *value =
			key_of(entry) == entry->key ? vn_section_value(edit, entry->key) : NULL;

		if (vn_entry_leads(edit, entry))
			section = vn_section_replace(section, key_of(entry), value);
		free(value);
	}
	return section;
}

static int
set_keys(struct vn_specs *wanted, const struct vn_port_spec *old, struct vn_port_spec *edit)
{
	struct vn_port_spec *new = NULL;
	int ret;

	edit->type = old->type;
	ret = parse_edit(edit) ?: model_respecify(&new, old, edited(old->section, edit->section));
	if (!new)
		return ret;
	for (unsigned int i = 0; i < wanted->count; i++)
		wanted->spec[i] = wanted->spec[i] == old ? new : wanted->spec[i];
	if (strlen(new->section->text) >= VN_MAX_PORT_TEXT)
		return vn_bad_input("the port's text would be too long: use under %d bytes",
				    VN_MAX_PORT_TEXT);
	VN_FOREACH_ENTRY (entry, edit->section)
		if (strcmp(key_of(entry), "xconnect") == 0)
			return spec_keys(new)->xconnect ? model_resolve_wire(new, wanted)
							: unwire(wanted, new);
	return 0;
}

int
command_set(const struct vn_request *request)
{
	struct vn_port_spec *edit;
	struct vn_specs wanted;
	struct vn_port *port;
	char *text;
	int ret = vn_port_lookup(request->arguments[0], &port);

	if (ret < 0)
		return ret;
	if (port->send_only)
		return vn_bad_input("%s is the mirror, which takes no keys: name another port",
				    port->name);
	if (asprintf(&text, "%s,%s", port->name, request->arguments[1]) < 0)
		return vn_no_memory();
	edit = vn_port_spec_new(vn_section_of_port(text, "", (struct vn_location){0}),
				port->spec->schema);
	free(text);
	model_of_ports(&wanted);
	ret = change(request, edit ? set_keys(&wanted, port->spec, edit) : vn_no_memory(), &wanted,
		     NULL, port);
	vn_port_spec_free(edit);
	return ret;
}

int
command_show(const struct vn_request *request)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	int ret;

	if (!out)
		return vn_no_memory();
	show_configuration(out, &request->rt->settings, &configured_ports);
	ret = fclose(out) == 0 ? vn_answer(request, json_pack("{s:o, s:i, s:b}", "configuration",
							      vn_json_text(text), "mtu",
							      vn_port_policy.mtu ?: RTE_ETHER_MTU,
							      "keeps_state", state_is_wanted()))
			       : vn_no_memory();
	free(text);
	return ret;
}

int
command_restore(const struct vn_request *request)
{
	return (state_is_wanted() ? kernel_restore() : 0) ?: vn_answer(request, json_object());
}
