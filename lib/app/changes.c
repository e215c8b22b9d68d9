/* SPDX-License-Identifier: BSD-3-Clause */
#include "changes.h"

#include <jansson.h>
#include <string.h>

#include "command.h"
#include "config/edit.h"
#include "display.h"
#include "lifecycle.h"
#include "ports/types.h"

/* What becomes of one wanted spec. */
struct step {
	enum action {
		KEEP,   /* it is the port's own, or says the same */
		CHANGE, /* in place */
		REOPEN, /* the port gets another device */
		ADD,
	} action;
	struct vn_port_spec *spec;
	struct vn_port_spec *old; /* the port's own until now, or NULL */
	struct vn_port *port;
};

struct plan {
	struct vn_runtime *rt;
	struct json_t *outcome;
	bool stays[VN_MAX_PORTS]; /* by id */
	struct step *end, steps[VN_MAX_PORTS];
};

/* For specs that share a device: whether the second has each of the first's keys as that has. */
static bool
repeats(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	bool same = true;

	VN_FOREACH_ENTRY (entry, a->section) {
		if (!same || !vn_spec_can_change(a, entry))
			continue;

		char *first = vn_section_value(a->section, entry->key),
		     *second = vn_section_value(b->section, entry->key);

		same = first && second && strcmp(first, second) == 0;
		free(first);
		free(second);
	}
	return same;
}

static struct step
choose_step(struct vn_port_spec *spec)
{
	struct vn_port *port = spec->port ?: vn_port_of_identity(spec->identity);
	struct step step = {ADD, spec, port ? port->spec : NULL, port};

	if (!port)
		return step;
	if (step.old != spec && !vn_specs_share_device(step.old, spec))
		step.action = REOPEN;
	else
		step.action =
			step.old == spec || (repeats(step.old, spec) && repeats(spec, step.old))
				? KEEP
				: CHANGE;
	spec->number = (int)port->number;
	return step;
}

static int
validate(const struct plan *plan, const struct step *step)
{
	int ret;

	if (step->action < REOPEN)
		return 0;
	if (step->port && step->port->made_by)
		return vn_bad_key(step->spec->section, "",
				  "%s is made by %s: give this port another name", step->port->name,
				  step->port->made_by);
	ret = vn_port_validate(step->spec, plan->rt->ports_started);
	return step->spec->restored ? 0 : ret;
}

/* Open the step's new device, if it has one. */
static int
attempt(struct plan *plan, struct step *step)
{
	int ret;

	if (step->action == ADD) {
		ret = vn_port_make(&step->port, step->spec, step->spec->number);
		if (ret < 0)
			return ret;
		plan->stays[step->port->id] = true;
	} else if (step->action == REOPEN) {
		vn_port_detach(plan->rt, step->port);
		vn_port_take_spec(step->port, step->spec);
	}
	return step->action >= REOPEN ? vn_port_attach(plan->rt, step->port) : 0;
}

static void
undo(const struct plan *plan, const struct step *step)
{
	struct vn_port *port = step->port;

	if (step->spec == step->old)
		return;
	if (step->action == ADD && port) {
		plan->rt->port_user->leave(port);
		if (port->started && port->type->remove)
			port->type->remove(port, true);
		vn_port_discard(plan->rt, port);
		return;
	}
	if (port && port->spec == step->spec) {
		vn_port_detach(plan->rt, port);
		vn_port_take_spec(port, step->old);
		vn_port_attach(plan->rt, port);
	}
	vn_port_spec_free(step->spec);
}

static void
report(const struct plan *plan, const char *list, const struct vn_port *port)
{
	if (plan->outcome)
		json_array_append_new(json_object_get(plan->outcome, list),
				      vn_describe_port(plan->rt, port));
}

static void
delete_port(const struct plan *plan, struct vn_port *port)
{
	struct vn_runtime *rt = plan->rt;
	struct vn_snapshot last;

	rt->port_user->leave(port);
	if (port->started && port->type->remove)
		port->type->remove(port, false);
	vn_port_stop(port);
	report(plan, "deleted", port);
	if (rt->ports_started) {
		vn_log("port %u (%s) is deleted", port->number, port->title);
		vn_display_port(port);
		vn_stats_read(&port->stats, &last);
		vn_snapshot_add(&rt->removed, &last);
		rt->removed_ports++;
	}
	vn_port_discard(rt, port);
}

static void
conclude(const struct plan *plan, const struct step *step)
{
	static const char *const lists[] = {
		[CHANGE] = "changed", [REOPEN] = "reopened", [ADD] = "added"};
	const struct vn_port *port = step->port;

	if (step->old != step->spec)
		vn_port_spec_free(step->old);
	if (step->action == KEEP || !port || !plan->rt->ports_started)
		return;
	if (step->action == CHANGE)
		vn_port_reconfigure(step->port);
	if (step->action == ADD)
		vn_log("%s is added as port %u", port->title, port->number);
	else
		vn_log("port %u (%s) is %s", port->number, port->title, lists[step->action]);
	report(plan, lists[step->action], port);
}

static void
commit(const struct plan *plan)
{
	const struct vn_runtime *rt = plan->rt;

	for (unsigned int id = 0; id < vn_port_count; id++)
		if (vn_ports[id] && !plan->stays[id] && !vn_ports[id]->send_only)
			delete_port(plan, vn_ports[id]);
	for (const struct step *step = plan->steps; step < plan->end; step++) {
		if (step->action >= REOPEN || step->spec == step->old)
			continue;
		vn_port_take_spec(step->port, step->spec);
		if (!rt->ports_started)
			vn_port_reconfigure(step->port);
	}
	/* After this no worker reads the old specs. */
	if (rt->ports_started)
		rt->port_user->update();
	for (const struct step *step = plan->steps; step < plan->end; step++)
		conclude(plan, step);
}

static void
roll_back(const struct plan *plan, int error)
{
	struct vn_error cause = *vn_last_error();

	if (vn_is_bad_input(error))
		vn_settings_locate(&plan->rt->settings, &cause);
	for (const struct step *step = plan->end; step-- > plan->steps;)
		undo(plan, step);
	if (plan->rt->ports_started)
		plan->rt->port_user->update();
	vn_error_blame(error, NULL, cause.keys);
}

int
vn_change_apply(struct vn_runtime *rt, const struct vn_change *change)
{
	struct plan plan = {.rt = rt, .outcome = change->outcome};
	int ret = vn_workers_check();

	if (plan.outcome)
		json_object_update_new(plan.outcome, json_pack("{s:[], s:[], s:[], s:[]}", "added",
							       "changed", "reopened", "deleted"));
	plan.end = plan.steps + change->wanted->count;
	for (struct step *step = plan.steps; step < plan.end; step++) {
		*step = choose_step(change->wanted->spec[step - plan.steps]);
		if (step->port)
			plan.stays[step->port->id] = true;
		ret = ret ?: validate(&plan, step);
	}
	/* Reopening drops a link, so it waits until the additions have worked. */
	for (enum action action = ADD; action >= REOPEN; action--)
		for (struct step *step = plan.steps; ret == 0 && step < plan.end; step++)
			if (step->action == action)
				ret = attempt(&plan, step);
	if (ret == 0 && change->confirm)
		ret = change->confirm(change);
	if (ret < 0)
		roll_back(&plan, ret);
	else
		commit(&plan);
	return ret;
}
