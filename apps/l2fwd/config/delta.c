/* SPDX-License-Identifier: BSD-3-Clause */
#include "delta.h"

#include "app/json.h"
#include "config/edit.h"

const char *
delta_key(const char *identity)
{
	static char key[sizeof(((struct vn_port_spec *)NULL)->identity)];
	json_t *text = vn_json_text(identity);

	snprintf(key, sizeof(key), "%s", json_string_value(text) ?: "");
	json_decref(text);
	return key;
}

/* It takes the text. */
static json_t *
text_or_null(char *text)
{
	json_t *value = text ? vn_json_text(text) : json_null();

	free(text);
	return value;
}

/* A whole port, or with "key" one of its values. */
static json_t *
describe(const struct vn_port_spec *spec, const char *key)
{
	if (!spec)
		return json_null();
	return text_or_null(key ? vn_section_value(spec->section, key)
				: vn_section_text(spec->section));
}

static json_t *
make_change(const struct vn_port_spec *was, const struct vn_port_spec *now, const char *key)
{
	return json_pack("{s:o, s:o}", "was", describe(was, key), "now", describe(now, key));
}

static void
compare_keys(json_t *keys, const struct vn_port_spec *either, const struct vn_port_spec *was,
	     const struct vn_port_spec *now)
{
	VN_FOREACH_ENTRY (entry, either->section) {
		json_t *change;

		if (!vn_spec_can_change(either, entry))
			continue;
		change = make_change(was, now, entry->key);
		if (!json_equal(json_object_get(change, "was"), json_object_get(change, "now")))
			json_object_set(keys, entry->key, change);
		json_decref(change);
	}
}

static json_t *
compare(const struct vn_port_spec *was, const struct vn_port_spec *now)
{
	json_t *keys, *change;

	if (!was || now->added)
		return make_change(was, now, NULL);
	keys = json_object();
	compare_keys(keys, was, was, now);
	compare_keys(keys, now, was, now);
	change = json_object_size(keys) > 0 ? json_pack("{s:O}", "keys", keys) : NULL;
	json_decref(keys);
	return change;
}

/* Positions by identity, so that a thousand ports need no search. */
static json_t *
make_index(const struct vn_specs *specs)
{
	json_t *index = json_object();

	for (unsigned int i = 0; i < specs->count; i++)
		json_object_set_new(index, delta_key(specs->spec[i]->identity), json_integer(i));
	return index;
}

static struct vn_port_spec *
find(const struct vn_specs *specs, const json_t *index, const char *key)
{
	const json_t *position = json_object_get(index, key);

	return position ? specs->spec[json_integer_value(position)] : NULL;
}

json_t *
delta_make(const struct vn_specs *configured, const struct vn_specs *running)
{
	json_t *delta = json_object(), *unmatched = make_index(configured), *position;
	const char *key;

	FOREACH_SPEC (spec, running) {
		json_t *change;

		key = delta_key(spec->identity);
		change = compare(find(configured, unmatched, key), spec);
		if (change)
			json_object_set_new(delta, key, change);
		json_object_del(unmatched, key);
	}
	json_object_foreach (unmatched, key, position)
		json_object_set_new(
			delta, key,
			make_change(configured->spec[json_integer_value(position)], NULL, NULL));
	json_decref(unmatched);
	return delta;
}

static bool
is_change(const json_t *change)
{
	const json_t *was = json_object_get(change, "was"), *now = json_object_get(change, "now");

	return (json_is_string(was) || json_is_null(was)) &&
	       (json_is_string(now) || json_is_null(now));
}

bool
delta_is_valid(json_t *delta)
{
	bool valid = json_is_object(delta);
	json_t *port, *change;
	const char *name;

	json_object_foreach (delta, name, port) {
		json_t *keys = json_object_get(port, "keys");
		const char *key;

		valid &= keys ? json_is_object(keys) : is_change(port);
		json_object_foreach (keys, key, change)
			valid &= is_change(change);
	}
	return valid;
}

/* A configuration that now says just what the change did has overruled nothing. */
static bool
stands(const json_t *change, const struct vn_port_spec *spec, const char *name, const char *key,
       json_t *notes)
{
	json_t *said = describe(spec, key);
	const bool same = json_equal(said, json_object_get(change, "was"));

	if (!same && !json_equal(said, json_object_get(change, "now")))
		json_array_append_new(
			notes,
			json_sprintf(
				"%s: the configuration has changed since a command %s%s, and so wins",
				name,
				key                                            ? "set "
				: json_is_null(json_object_get(change, "now")) ? "deleted it"
									       : "added it",
				key ?: ""));
	json_decref(said);
	return same;
}

void
delta_prune(json_t *delta, const struct vn_specs *configured, json_t *notes)
{
	json_t *index = make_index(configured), *port, *change;
	const char *name, *key;
	void *next_port, *next_key;

	json_object_foreach_safe (delta, next_port, name, port) {
		const struct vn_port_spec *spec = find(configured, index, name);
		json_t *keys = json_object_get(port, "keys");

		json_object_foreach_safe (keys, next_key, key, change)
			if (!spec || !stands(change, spec, name, key, notes))
				json_object_del(keys, key);
		if (keys ? json_object_size(keys) == 0 : !stands(port, spec, name, NULL, notes))
			json_object_del(delta, name);
	}
	json_decref(index);
}

static int
append_configured(struct vn_specs *wanted, const struct vn_port_spec *like, json_t *keys)
{
	struct vn_section *section = vn_section_copy(like->section);
	struct vn_port_spec *spec;
	const char *key;
	json_t *change;

	json_object_foreach (keys, key, change)
		section = vn_section_replace(section, key,
					     json_string_value(json_object_get(change, "now")));
	return model_respecify(&spec, like, section) ?: model_append(wanted, spec);
}

static int
append_added(struct vn_specs *wanted, const char *identity, const char *text,
	     const struct vn_schema *schema)
{
	const struct vn_port *port = vn_port_of_identity(identity);
	struct vn_port_spec *spec;
	int ret;

	if (port && port->spec->added)
		return model_append(wanted, port->spec);
	ret = model_parse(&spec, text, schema) ?: model_append(wanted, spec);
	if (ret < 0)
		return ret;
	spec->restored = true;
	return strcmp(spec->identity, identity) == 0
		       ? 0
		       : vn_bad_input("'%s' is filed under '%s'", spec->name, identity);
}

/* The key of this change that the last error names first, or NULL. */
static const char *
key_at_fault(const json_t *change)
{
	const char *keys = vn_last_error()->keys;
	char key[sizeof(vn_last_error()->keys)];

	snprintf(key, sizeof(key), "%.*s", (int)strcspn(keys, " "), keys);
	return json_object_iter_key(json_object_iter_at(json_object_get(change, "keys"), key));
}

/* Of the one or two ports that the last error is about, the likelier. Or else any change at all. */
static const char *
find_culprit(json_t *delta, const struct vn_specs *wanted)
{
	void *culprit = json_object_iter(delta);
	int best = 0;

	FOREACH_SPEC (spec, wanted) {
		void *found = json_object_iter_at(delta, delta_key(spec->identity));
		const int guilt = key_at_fault(json_object_iter_value(found)) ? 3
				  : spec->added                               ? 2
									      : 1;

		if (found && (spec->section == vn_last_error()->section || spec == model_rival) &&
		    guilt > best) {
			culprit = found;
			best = guilt;
		}
	}
	return json_object_iter_key(culprit);
}

void
delta_leave_out(json_t *delta, const char *culprit)
{
	json_t *change = json_object_get(delta, culprit), *keys = json_object_get(change, "keys");
	const char *key = key_at_fault(change);

	if (key) {
		vn_log("%s: leaving out the saved change to %s", culprit, key);
		json_object_del(keys, key);
	} else {
		vn_log("%s: leaving out all that was saved of it", culprit);
		json_object_del(delta, culprit);
	}
}

int
delta_apply(json_t *delta, const struct vn_specs *configured, const struct vn_schema *schema,
	    struct vn_specs *wanted, const char **culprit)
{
	const char *name;
	json_t *change;
	int ret = 0;

	wanted->count = 0;
	FOREACH_SPEC (spec, configured) {
		void *found = json_object_iter_at(delta, delta_key(spec->identity));

		change = json_object_iter_value(found);
		*culprit = json_object_iter_key(found);
		if (!json_object_get(change, "now") &&
		    (ret = append_configured(wanted, spec, json_object_get(change, "keys"))) < 0)
			return ret;
	}
	json_object_foreach (delta, name, change) {
		const char *text = json_string_value(json_object_get(change, "now"));

		*culprit = name;
		if (text && (ret = append_added(wanted, name, text, schema)) < 0)
			return ret;
	}
	ret = model_validate(wanted);
	*culprit = ret < 0 ? find_culprit(delta, wanted) : NULL;
	return ret;
}
