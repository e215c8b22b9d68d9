/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DPDK answers /ethdev/ queries on threads of its own, with nothing to keep a port from being
 * set up or freed meanwhile, and offers no hook around them. So the program defines the function
 * with which ethdev registers them, and has each run under the control lock.
 */
#include "telemetry_guard.h"

#include <dlfcn.h>

#include <rte_telemetry.h>
#include <rte_version.h>

#define PREFIX "/ethdev/"
#define MAX_QUERIES 64
#define EXPORTED __attribute__((visibility("default")))

typedef int query_with_argument(const char *name, const char *parameters, void *argument,
				struct rte_tel_data *answer);

/* Filled by libraries' constructors, before any thread exists. */
static struct query {
	const char *name;
	telemetry_cb plain;
	query_with_argument *with_argument;
	void *argument;
} queries[MAX_QUERIES];
static unsigned int count;

/* A callback has no context, and its thread outlives the ports. */
static struct vn_runtime *served;

struct vn_runtime *
vn_telemetry_enter(void)
{
	vn_control_lock();
	return served;
}

void
vn_telemetry_leave(void)
{
	vn_control_unlock();
}

void
vn_telemetry_admit(struct vn_runtime *rt)
{
	vn_control_lock();
	served = rt;
	vn_control_unlock();
}

static int
run_guarded(const char *name, const char *parameters, struct rte_tel_data *answer)
{
	struct vn_runtime *rt = vn_telemetry_enter();
	const struct query *query = queries;
	int ret = -ENODEV;

	while (strcmp(query->name, name) != 0)
		query++;
	if (rt)
		ret = query->plain
			      ? query->plain(name, parameters, answer)
			      : query->with_argument(name, parameters, query->argument, answer);
	vn_telemetry_leave();
	return ret;
}

static bool
guard(struct query query)
{
	if (strncmp(query.name, PREFIX, strlen(PREFIX)) != 0 || count == MAX_QUERIES)
		return false;
	queries[count++] = query;
	return true;
}

EXPORTED int
rte_telemetry_register_cmd(const char *cmd, telemetry_cb fn, const char *help)
{
	__typeof__(&rte_telemetry_register_cmd) real = dlsym(RTLD_NEXT, __func__);

	return real(cmd, guard((struct query){.name = cmd, .plain = fn}) ? run_guarded : fn, help);
}

#if RTE_VERSION >= RTE_VERSION_NUM(24, 11, 0, 0)
EXPORTED int
rte_telemetry_register_cmd_arg(const char *cmd, telemetry_arg_cb fn, void *arg, const char *help)
{
	__typeof__(&rte_telemetry_register_cmd) plain =
		dlsym(RTLD_NEXT, "rte_telemetry_register_cmd");
	__typeof__(&rte_telemetry_register_cmd_arg) real = dlsym(RTLD_NEXT, __func__);

	if (guard((struct query){.name = cmd, .with_argument = fn, .argument = arg}))
		return plain(cmd, run_guarded, help);
	return real(cmd, fn, arg, help);
}
#endif
