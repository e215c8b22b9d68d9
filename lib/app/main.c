/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps that runtime.h lists, and the exit status. */
#include <signal.h>
#include <sys/resource.h>

#include <rte_version.h>

#include "config/cmdline.h"
#include "display.h"
#include "eal.h"
#include "json.h"
#include "lifecycle.h"
#include "placement.h"
#include "sched/timer.h"
#include "server.h"
#include "telemetry.h"
#include "waiting.h"

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#define tell_systemd(state) sd_notify(0, state)
#else
#define tell_systemd(state)
#endif

#define DEFAULT_BURST 32
#define TICK_BEFORE_START (10 * VN_MS) /* a sender may be waiting for its carrier */

static struct vn_runtime runtime;

static int
call(int (*hook)(struct vn_runtime *rt), struct vn_runtime *rt)
{
	return hook ? hook(rt) : 0;
}

static int
first_error(int earlier, int later)
{
	/* A missed limit must not hide a failure. */
	return earlier < 0 && (earlier != -VN_MISSED || later == 0) ? earlier : later;
}

/* After a step that validates: point at the lines of the file that its error is about. */
static int
locate(const struct vn_runtime *rt, int result)
{
	if (vn_is_bad_input(result))
		vn_settings_locate(&rt->settings, vn_last_error());
	return result;
}

static int
validate(struct vn_runtime *rt)
{
	struct vn_settings *settings = &rt->settings;
	int ret = settings->conf ? vn_output_protect("--conf", settings->conf) : 0;

	vn_port_policy.queues = settings->queues;
	vn_port_policy.mtu = settings->mtu;
	vn_port_policy.busy_poll = settings->busy_poll;
	vn_port_policy.dry_run = settings->check;
	if (ret == 0)
		ret = call(rt->app->validate, rt);
	if (settings->burst == 0)
		settings->burst = rt->app->burst ?: DEFAULT_BURST;
	vn_port_policy.burst = settings->burst;
	if (ret == 0)
		ret = vn_settings_validate(settings, rt->port_user) ?: vn_eal_validate(settings);
	if (ret == 0)
		ret = vn_ports_validate(settings);
	if (ret == 0 && settings->json)
		ret = vn_error_blame(vn_output_check(&rt->json, "--json", settings->json), NULL,
				     "json");
	return ret;
}

static int
plan(struct vn_runtime *rt)
{
	vn_placement_for_control(rt, &vn_control_cpus);
	return vn_workers_init(rt->settings.busy_poll) ?: vn_ports_open(rt) ?: call(rt->app->plan, rt);
}

static void
poll_ports(struct vn_timer *timer)
{
	timer->period = runtime.started ? VN_TICK : TICK_BEFORE_START;
	vn_ports_poll();
}

static void
handle_signal(int signal, void *context)
{
	if (signal == SIGUSR1) {
		vn_display_totals(context);
	} else {
		vn_zero_counters(context);
		vn_log("counters zeroed");
	}
}

static int
run_tasks(struct vn_runtime *rt)
{
	int ret;

	vn_telemetry_serve(rt);
	vn_placement_describe();
	ret = vn_server_start(rt);
	if (ret < 0)
		return ret;
	vn_log("ready");
	tell_systemd("READY=1");
	ret = call(rt->app->await, rt);
	if (ret < 0)
		return ret;
	atomic_compare_exchange_strong(&rt->started, &(uint64_t){0}, vn_now());
	if (rt->settings.duration)
		vn_stop_at(rt->started + rt->settings.duration);
	vn_workers_run(rt->port_user);
	atomic_compare_exchange_strong(&rt->ended, &(uint64_t){0}, vn_now());
	return 0;
}

static int
run(struct vn_runtime *rt)
{
	static struct vn_timer ports = {.run = poll_ports, .period = TICK_BEFORE_START, .fd = -1};
	int ret;

	vn_ports_poll();
	vn_timer_add(&ports);
	vn_display_start(rt);
	ret = vn_control_start(handle_signal, rt);
	if (ret < 0)
		return ret;
	vn_control_lock();
	ret = call(rt->app->open, rt);
	/* A tunnel whose address has just been restored must join before its first frame comes. */
	if (ret == 0 && rt->port_user)
		vn_waiting_start(rt);
	vn_control_unlock();
	if (ret == 0) {
		ret = run_tasks(rt);
		tell_systemd("STOPPING=1");
		vn_stop();
		vn_server_stop();
		ret = first_error(ret, call(rt->app->finish, rt));
	}
	vn_telemetry_serve(NULL);
	vn_control_stop();
	vn_ports_stop();
	if (vn_is_bad_input(ret))
		return ret;
	vn_display_totals(rt);
	return first_error(ret, rt->settings.json ? vn_json_write(rt) : 0);
}

/* A link takes a dozen or so, and nothing here uses select(). */
static void
raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int
run_with_eal(struct vn_runtime *rt)
{
	uint16_t id;
	int ret;

	raise_descriptor_limit();
	sched_getaffinity(0, sizeof(rt->allowed_cpus), &rt->allowed_cpus);
	ret = vn_control_init() ?: locate(rt, vn_eal_start(rt));
	if (ret == 0) {
		ret = locate(rt, plan(rt));
		if (ret == 0 && !rt->settings.check)
			ret = locate(rt, vn_ports_start(rt)) ?: run(rt);
		vn_stop();
		vn_ports_close(rt);
		RTE_ETH_FOREACH_DEV (id)
			rte_eth_dev_close(id);
		rte_eal_cleanup();
	}
	vn_instance_release(&rt->instance);
	return ret;
}

static int
run_settings(struct vn_runtime *rt)
{
	const struct vn_settings *settings = &rt->settings;
	int ret;

	vn_output_init();
	ret = vn_ports_parse(settings) ?: locate(rt, validate(rt));
	/* The user's own EAL arguments would have it take devices. */
	if (ret == 0 && !(settings->check && settings->has_eal))
		ret = run_with_eal(rt);
	if (ret == 0 && settings->check)
		vn_log("%s is valid", settings->conf ?: "the command line");
	return ret;
}

int
vn_main(const struct vn_app *app, int argc, char **argv)
{
	struct vn_runtime *rt = &runtime;
	static char program[32];
	int ret;

	rt->app = app;
	rt->argc = argc;
	rt->argv = argv;
	vn_stats_init(&rt->stats);
	snprintf(program, sizeof(program), "vecnet-%s", app->schema.name);
	vn_log_init(program);
	rte_openlog_stream(vn_log_stream());

	vn_settings_init(&rt->settings, &app->schema, app->options);
	ret = vn_cmdline_read(&rt->settings, argc, argv);
	if (ret == 0 && rt->settings.help)
		vn_cmdline_help(&app->schema, stdout);
	else if (ret == 0 && rt->settings.version)
		printf("%s %s (%s)\n", program, VECNET_VERSION, rte_version());
	else if (ret == 0)
		ret = run_settings(rt);
	return ret == 0 ? 0 : vn_is_bad_input(ret) ? 2 : ret == -VN_MISSED ? 3 : 1;
}
