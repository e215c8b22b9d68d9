/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What every data-path program shares. A program describes itself in a struct vn_app and calls
 * vn_main(), which goes through these steps and calls the program's hook, if any, at each:
 *
 *   validate  the configuration is parsed; nothing has been touched
 *   plan      the EAL is up and the ports are open; the program adds its tasks
 *   open      the ports are started; the program creates its files and interfaces
 *   await     "ready" is out; the clock starts when this returns
 *             the workers run until every task is done
 *   finish    the ports are still up; the counters are reported afterwards
 *
 * A hook returns 0 or an error of util/error.h. Bad input must be found by the end of "plan", since
 * nothing is created before then. --check ends there, with placeholders for the devices.
 */
#ifndef VN_RUNTIME_H
#define VN_RUNTIME_H

#include "config/settings.h"
#include "instance.h"
#include "port/port.h"
#include "sched/control.h"
#include "sched/stop.h"
#include "sched/worker.h"
#include "util/output.h"

struct json_t;
struct vn_command;
struct vn_runtime;

struct vn_app {
	struct vn_schema schema;
	void *options;      /* what the schema fills */
	unsigned int burst; /* the default, if not the usual one */

	/* This also sets what it needs in vn_port_policy, beyond what the shared options say. */
	int (*validate)(struct vn_runtime *rt);
	int (*plan)(struct vn_runtime *rt);
	int (*open)(struct vn_runtime *rt); /* with the control lock held */
	int (*await)(struct vn_runtime *rt);
	int (*finish)(struct vn_runtime *rt); /* runs whenever "open" succeeded */

	/* Add to the JSON report. */
	void (*describe)(struct json_t *root);
};

/* For a program whose ports come and go while it runs. */
struct vn_port_user {
	/* The port is planned, or waits. Get all that it needs, so that updating cannot fail. */
	int (*prepare)(struct vn_port *port);

	/* Use each prepared port as its spec now says. On return, no worker reads an earlier spec.
	 */
	void (*update)(void);

	/*
	 * Any port may be given to these. On return from leaving, no worker uses it. Releasing
	 * undoes "prepare" as its device goes, and forgetting comes last, as the port itself does.
	 */
	void (*leave)(struct vn_port *port);
	void (*release)(struct vn_port *port);
	void (*forget)(struct vn_port *port);

	/* Add to the port's object in the answers to vecnet-ctl. */
	void (*describe)(const struct vn_port *port, struct json_t *object);
};

struct vn_runtime {
	const struct vn_app *app;
	int argc;
	char **argv;
	struct vn_settings settings;

	/* For "validate" to set. */
	const struct vn_command *commands; /* for vecnet-ctl */
	const struct vn_port_user *port_user;
	const char *(*warning)(void);        /* what is wrong for as long as it lasts, or NULL */
	bool physical_addresses, large_heap; /* of the EAL */

	bool ports_started;
	_Atomic uint64_t started, ended; /* a program may set them, to narrow its "seconds" */
	uint64_t zeroed;                 /* the run time at the last zeroing */
	struct vn_stats stats;           /* the groups that are no port's */

	/* The ports that have been removed while running, all together. */
	uint64_t removed_ports;
	struct vn_snapshot removed;

	cpu_set_t allowed_cpus;
	struct vn_instance instance;
	struct vn_output json;
};

/* The time that the counters cover. For the thread that holds the control lock. */
static inline uint64_t
vn_counted_time(const struct vn_runtime *rt)
{
	const uint64_t started = rt->started, now = rt->ended ?: vn_now();
	const uint64_t time = started && now > started ? now - started : 0;

	return time - RTE_MIN(time, rt->zeroed);
}

/* Returns the exit status. */
int vn_main(const struct vn_app *app, int argc, char **argv);

#endif
