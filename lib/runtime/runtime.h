/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What every data-path program shares. A program describes itself in a struct vn_app and calls
 * vn_main(), which goes through these steps and calls the program's hook, if any, at each:
 *
 *   check    options are read; nothing has been touched
 *   plan     the EAL is up and the ports are known; the program adds its tasks
 *   open     the ports are started; the program creates its files and interfaces
 *   await    "ready" is out; the clock starts when this returns
 *            the workers run until every task is done
 *   finish   the ports are still up; the counters are reported afterwards
 *
 * A hook returns 0, or the result of vn_bad_input(), vn_failure() or vn_missed().
 * Bad input must be found by the end of "plan", since nothing is created before then.
 * --check ends there, with unconnected links standing in for the devices.
 */
#ifndef VN_RUNTIME_H
#define VN_RUNTIME_H

#include <inttypes.h>
#include <semaphore.h>

#include "common/clock.h"
#include "control.h"
#include "instance.h"
#include "log.h"
#include "port.h"
#include "report.h"
#include "server.h"
#include "worker.h"

/* How long tasks may take over draining once the program is stopping. */
#define VN_DRAIN_LIMIT (2 * VN_SECOND)

/* A kind of section in the configuration file, [KIND NAME], with options of its own. */
struct vn_section {
	const char *kind;
	const struct vn_option *options;
	void *(*add)(struct vn_value *name); /* returns what the options fill, or NULL to reject */
};

struct json_t;

struct vn_app {
	const char *name; /* after "vecnet-" */
	const char *summary;
	const struct vn_option *options;
	const char *operand;              /* the option that trailing words are given to, or NULL */
	const struct vn_section *section; /* or NULL */
	vn_port_keys_fn *port_keys;       /* or NULL */
	void *state;                      /* what "options" fills */
	unsigned int burst;               /* the default, if not the usual one */
	bool receive_only; /* it takes chains, and by default the largest frames that it can */

	int (*check)(struct vn_runtime *rt);
	int (*plan)(struct vn_runtime *rt);
	int (*open)(struct vn_runtime *rt);
	int (*await)(struct vn_runtime *rt);
	int (*finish)(struct vn_runtime *rt); /* runs whenever "open" succeeded */

	/* Add to the JSON report. */
	void (*describe)(const struct vn_runtime *rt, struct json_t *root);

	/* Add to a port's object in the answers to vecnet-ctl. */
	void (*describe_port)(const struct vn_runtime *rt, const struct vn_port *port,
			      struct json_t *object);
};

struct vn_runtime {
	struct vn_port ports[VN_MAX_PORTS];
	unsigned int port_count; /* with the gaps that removed ports have left */

	uint32_t room, pool_size; /* of each pool that ports receive into */

	const struct vn_app *app;
	struct vn_settings settings;
	bool promiscuous;                    /* true unless "check" clears it */
	const struct vn_command *commands;   /* for vecnet-ctl, if "check" sets any */
	bool physical_addresses, large_heap; /* "check" may ask the EAL for them */

	/* For "check" to set. Ports then have a queue for each worker, as far as they can. */
	bool changes_ports;
	uint64_t spare_devices; /* how many of the ports to come may have rings of mbufs */

	_Atomic bool stopping; /* tasks should drain and finish */
	_Atomic bool hurrying; /* the user has asked again: drop whatever would take time */
	_Atomic uint64_t stop_time;
	_Atomic uint64_t deadline;
	_Atomic uint64_t started, ended; /* a program may set them, to narrow its "seconds" */
	int stop_fd;

	struct vn_worker workers[RTE_MAX_LCORE];
	sem_t workers_done;
	cpu_set_t allowed_cpus;
	struct vn_instance instance;
	struct vn_control control;
	struct vn_server server;
	struct vn_group groups[VN_MAX_GROUPS];
	_Atomic unsigned int group_count;
	struct vn_baseline baseline;
	struct vn_removed removed;
	struct vn_output json;
};

#define VN_FOREACH_PORT(port, rt)                                                                  \
	for (const struct vn_port *port = (rt)->ports; port < (rt)->ports + (rt)->port_count;      \
	     port++)                                                                               \
		if (port->present)

/* Returns the exit status. */
int vn_main(const struct vn_app *app, int argc, char **argv);

/* Begin to drain and stop. Any thread may call it, any number of times. */
void vn_stop(struct vn_runtime *rt);

static inline bool
vn_stopping(const struct vn_runtime *rt)
{
	return atomic_load_explicit(&rt->stopping, memory_order_relaxed);
}

/* Whether a task that cannot get on should give up and count what it holds. */
static inline bool
vn_overdue(const struct vn_runtime *rt, uint64_t now)
{
	return rt->stopping && (rt->hurrying || now >= rt->stop_time + VN_DRAIN_LIMIT);
}

/* Start a thread away from the workers' CPUs, if there are others. */
int vn_thread_start(const struct vn_runtime *rt, pthread_t *thread, const char *name,
		    void *(*run)(void *context), void *context);

/* How many queues a port is to have if it can. */
static inline unsigned int
vn_queues_wanted(const struct vn_runtime *rt)
{
	const unsigned int workers = RTE_MIN(rte_lcore_count(), (unsigned int)VN_MAX_QUEUES);

	return RTE_MAX((unsigned int)rt->settings.queues, rt->changes_ports ? workers : 1);
}

/* eal.c */
int vn_eal_check(const struct vn_settings *settings);
int vn_eal_start(struct vn_runtime *rt);

#endif
