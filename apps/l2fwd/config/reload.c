/* SPDX-License-Identifier: BSD-3-Clause */

/* "reload": the ports become what a restart with --state would make them. */
#include <sys/stat.h>

#include "commands.h"
#include "config/cmdline.h"
#include "delta.h"
#include "running.h"
#include "show.h"

/* Each option that only a restart can change, with its values. A switch that is off is left out. */
static json_t *
list_start_options(const struct vn_settings *settings)
{
	json_t *options = json_object(), *eal = json_array();

	VN_FOREACH_ENTRY (entry, &settings->main) {
		bool on = true;

		if (!entry->option->placeholder)
			vn_parse_bool(&(struct vn_value){.text = entry->value, .field = &on});
		if (!is_start_option(entry) || !on)
			continue;
		if (!json_object_get(options, entry->key))
			json_object_set_new(options, entry->key, json_array());
		json_array_append_new(
			json_object_get(options, entry->key),
			json_string_nocheck(entry->option->placeholder ? entry->value : ""));
	}
	for (int i = 0; i < settings->eal.count; i++)
		json_array_append_new(eal, json_string_nocheck(settings->eal.word[i]));
	json_object_set_new(options, "eal", eal);
	return options;
}

static json_t *
find_restarts(const struct vn_settings *running, const struct vn_settings *read)
{
	json_t *old = list_start_options(running), *new = list_start_options(read);
	json_t *all = json_copy(old), *keys = json_array(), *value;
	const char *key;

	json_object_update(all, new);
	json_object_foreach (all, key, value)
		if (!json_equal(json_object_get(old, key), json_object_get(new, key)))
			json_array_append_new(keys, json_string(key));
	json_decref(old);
	json_decref(new);
	json_decref(all);
	return keys;
}

static json_t *
list_keys(json_t *object)
{
	json_t *keys = json_array(), *value;
	const char *key;

	json_object_foreach (object, key, value)
		json_array_append_new(keys, json_string(key));
	return keys;
}

/* On success the configured ports are these, and "configured" has the old ones. */
static int
apply(struct vn_runtime *rt, const struct vn_settings *read, struct vn_specs *configured,
      json_t *answer)
{
	json_t *delta, *notes = json_array(), *note;
	struct vn_specs wanted;
	const char *culprit;
	size_t i;
	int ret;

	model_of_ports(&wanted);
	delta = delta_make(&configured_ports, &wanted);
	delta_prune(delta, configured, notes);
	json_object_update_new(
		answer, json_pack("{s:o, s:o}", "overruled", notes, "kept", list_keys(delta)));
	ret = delta_apply(delta, configured, read->schema, &wanted, &culprit);
	json_decref(delta);
	if (ret < 0)
		return running_refuse(ret, read, &wanted);
	/* The file's numbers are only for its own use. */
	FOREACH_SPEC (spec, &wanted)
		spec->number = spec->port ? spec->number : VN_ANY_NUMBER;
	ret = running_change(rt, &wanted, configured, answer);
	if (ret < 0)
		return ret;
	json_array_foreach (notes, i, note)
		vn_log("%s", json_string_value(note));
	wanted = configured_ports;
	configured_ports = *configured;
	*configured = wanted;
	return 0;
}

static int
read_again(const struct vn_runtime *rt, struct vn_settings *settings, json_t *answer)
{
	struct stat file = {0};
	int ret;

	if (!rt->settings.conf)
		return vn_bad_input(
			"there is no file to read: this switch was started without --conf");
	if (stat(rt->settings.conf, &file) == 0 && !S_ISREG(file.st_mode))
		return vn_bad_input(
			"%s is not a regular file, and cannot be read again: restart the switch",
			rt->settings.conf);
	ret = vn_cmdline_read(settings, rt->argc, rt->argv);
	if (ret < 0)
		return ret;
	/* That is what a failed redirection leaves, and it would delete every port. */
	if (file.st_size == 0)
		return vn_bad_input(
			"%s is empty: put back what it held, or to delete its ports, leave a comment in it",
			rt->settings.conf);
	if (((const struct options *)settings->options)->mode != MODE_SWITCH)
		return vn_bad_option(
			"mode", "%s no longer describes a switch: add 'mode = switch', or restart",
			rt->settings.conf);
	json_object_set_new(answer, "needs_restart", find_restarts(&rt->settings, settings));
	return options_check(settings->options, settings) ?: vn_settings_validate(settings, true);
}

int
command_reload(const struct vn_request *request)
{
	struct vn_runtime *rt = request->rt;
	struct vn_specs configured = {0};
	json_t *answer = json_object(), *key;
	struct vn_settings settings;
	struct options options;
	size_t i;
	int ret;

	options_init(&options);
	vn_settings_init(&settings, rt->settings.schema, &options);
	ret = read_again(rt, &settings, answer)
		      ?: model_of_settings(&configured, &settings, &options);
	json_object_set_new(answer, "warnings", vn_request_log(request));
	json_array_foreach (json_object_get(answer, "needs_restart"), i, key)
		vn_log("%s has changed, and that needs a restart", json_string_value(key));
	if (ret < 0)
		running_refuse(ret, &settings, &configured);
	else
		ret = apply(rt, &settings, &configured, answer)
			      ?: vn_answer(request, json_incref(answer));
	model_free(&configured);
	options_free(&options);
	vn_settings_free(&settings);
	json_decref(answer);
	return ret;
}
