/* SPDX-License-Identifier: BSD-3-Clause */
#include "running.h"

#include "app/changes.h"
#include "delta.h"
#include "kernel.h"
#include "state.h"

struct vn_specs configured_ports;

static const struct vn_settings *first_settings;

/* Of the ports that -i and the file name. */
static json_t *
list_identities(const struct vn_specs *specs)
{
	json_t *list = json_array();

	FOREACH_SPEC (spec, specs)
		if (!spec->found && !spec->type->traits.local)
			json_array_append_new(list, json_string(delta_key(spec->identity)));
	return list;
}

static bool
names_the_same_ports(const struct vn_settings *settings)
{
	struct vn_specs named = {0};
	json_t *list;
	bool same;

	for (; named.count < settings->ports.count; named.count++)
		named.spec[named.count] = settings->ports.section[named.count]->parsed;
	list = list_identities(&named);
	same = json_equal(list, state_get("configured"));
	json_decref(list);
	return same;
}

static int
saved_number(const char *identity)
{
	const json_t *number = json_object_get(state_get("numbers"), delta_key(identity));

	return number ? (int)json_integer_value(number) : VN_ANY_NUMBER;
}

/*
 * A port that had none, such as one that is about to be deleted again, must not take another's. If
 * the configuration names other ports than it did, its own are numbered as at a first start.
 */
static int
last_number(const char *identity)
{
	static enum {
		UNKNOWN,
		KEPT,
		RENUMBERED
	} numbers;
	static bool taken[VN_MAX_PORTS];
	const char *name;
	json_t *number;
	bool *spare;

	if (numbers == UNKNOWN) {
		numbers = names_the_same_ports(first_settings) ? KEPT : RENUMBERED;
		json_object_foreach (state_get("numbers"), name, number)
			taken[json_integer_value(number)] = true;
	}
	if (numbers == RENUMBERED)
		return VN_ANY_NUMBER;
	spare = memchr(taken, false, sizeof(taken));
	if (saved_number(identity) != VN_ANY_NUMBER || !spare)
		return saved_number(identity);
	*spare = true;
	return (int)(spare - taken);
}

int
running_read_state(struct vn_runtime *rt, const struct options *options)
{
	first_settings = &rt->settings;
	vn_port_policy.last_number = last_number;
	rt->warning = state_damage;
	return state_open(options->state);
}

static int
save(const struct vn_specs *configured, const struct vn_specs *running)
{
	json_t *numbers = json_object();

	FOREACH_SPEC (spec, running)
		json_object_set_new(numbers, delta_key(spec->identity), json_integer(spec->number));
	VN_FOREACH_PORT (port)
		if (port->send_only)
			json_object_set_new(numbers, delta_key(port->spec->identity),
					    json_integer(port->number));
	return state_save(json_pack("{s:o, s:o, s:o}", "configured", list_identities(configured),
				    "numbers", numbers, "changes",
				    delta_make(configured, running)));
}

static int
confirm(const struct vn_change *change)
{
	return state_is_wanted() ? save(change->context, change->wanted) : 0;
}

int
running_change(struct vn_runtime *rt, const struct vn_specs *wanted,
	       const struct vn_specs *configured, json_t *outcome)
{
	return vn_change_apply(rt, &(struct vn_change){wanted, confirm, configured, outcome});
}

int
running_refuse(int error, const struct vn_settings *settings, struct vn_specs *specs)
{
	const struct vn_error *last = vn_last_error();

	if (vn_is_bad_input(error) && settings)
		vn_settings_locate(settings, last);
	else if (vn_is_bad_input(error) && last->section)
		vn_section_locate(last->section, last->keys);
	vn_error_forget_section();
	model_free(specs);
	return error;
}

/* A saved change that no longer works is left out, so that it cannot keep the switch down. */
static int
restore_changes(const struct vn_runtime *rt, struct vn_specs *wanted)
{
	json_t *delta = json_deep_copy(state_get("changes")), *notes = json_array(), *note;
	const char *culprit;
	bool whole = true;
	size_t i;
	int ret;

	delta_prune(delta, &configured_ports, notes);
	json_array_foreach (notes, i, note)
		vn_log("%s", json_string_value(note));
	while ((ret = delta_apply(delta, &configured_ports, rt->settings.schema, wanted,
				  &culprit)) < 0) {
		running_refuse(ret, &rt->settings, wanted);
		if (!culprit || vn_port_policy.dry_run)
			break;
		delta_leave_out(delta, culprit);
		whole = false;
	}
	if (!whole)
		state_keep_copy();
	json_decref(delta);
	json_decref(notes);
	return ret;
}

int
running_plan(struct vn_runtime *rt, const struct options *options)
{
	struct vn_specs wanted = {0}, staying = {0};
	int ret = model_init() ?: model_of_settings(&configured_ports, &rt->settings, options);

	vn_port_policy.last_number = NULL;
	ret = ret ?: restore_changes(rt, &wanted);
	if (ret < 0)
		return ret;
	/* Deleted ports go first, since added ones may need their numbers, devices or places. */
	VN_FOREACH_PORT (port)
		if (model_find(&wanted, port->spec->identity))
			staying.spec[staying.count++] = port->spec;
	FOREACH_SPEC (spec, &wanted)
		spec->number = saved_number(spec->identity);
	return vn_change_apply(rt, &(struct vn_change){.wanted = &staying})
		       ?: vn_change_apply(rt, &(struct vn_change){.wanted = &wanted});
}

int
running_open(const struct options *options)
{
	struct vn_specs running;

	if (!state_is_wanted())
		return 0;
	model_of_ports(&running);
	/* A full disk is no reason not to forward. */
	if (!state_damage())
		save(&configured_ports, &running);
	return options->restore == RESTORE_LATER ? 0 : kernel_restore();
}

void
running_finish(void)
{
	vn_control_lock();
	kernel_finish();
	vn_control_unlock();
}
