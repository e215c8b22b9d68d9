/* SPDX-License-Identifier: BSD-3-Clause */
#include "waiting.h"

#include <string.h>

#include "lifecycle.h"
#include "sched/timer.h"

/* After a device that is there has failed to open. */
#define RETRY VN_SECOND

static const struct vn_runtime *runtime;

static bool
has_lost_device(const struct vn_port *port)
{
	return port->lost || vn_spec_absence(port->spec);
}

static bool
may_get_device(const struct vn_port *port)
{
	return vn_now() >= port->retry_at && !vn_spec_absence(port->spec);
}

static bool
needs_change(const struct vn_port *port)
{
	return vn_port_waits(port) ? may_get_device(port) : has_lost_device(port);
}

static void
change(struct vn_port *port)
{
	if (!vn_port_waits(port)) {
		vn_port_detach(runtime, port);
		return;
	}
	vn_log_mute(true);
	vn_port_attach(runtime, port);
	vn_log_mute(false);
	if (vn_port_waits(port))
		port->retry_at = vn_now() + RETRY;
	else
		vn_log("%s has its device, and joins as port %u", port->title, port->number);
}

/* Each new reason is logged once. */
static void
explain(struct vn_port *port)
{
	const char *absence = vn_port_waits(port) ? vn_spec_absence(port->spec) : "";

	if (absence)
		snprintf(port->absence, sizeof(port->absence), "%s", absence);
	if (port->absence[0] != '\0' && strcmp(port->absence, port->logged_absence) != 0)
		vn_log("%s is waiting: %s", port->title, port->absence);
	memcpy(port->logged_absence, port->absence, sizeof(port->absence));
}

static void
look(struct vn_timer *timer __rte_unused)
{
	VN_FOREACH_PORT (port) {
		if (!vn_stopping() && needs_change(port) && vn_workers_probe() < 0) {
			change(port);
			runtime->port_user->update();
		}
		if (vn_port_waits(port) || port->logged_absence[0] != '\0')
			explain(port);
	}
}

void
vn_waiting_start(const struct vn_runtime *rt)
{
	static struct vn_timer timer = {.run = look, .period = VN_TICK, .fd = -1};

	runtime = rt;
	look(&timer);
	vn_timer_add(&timer);
}
