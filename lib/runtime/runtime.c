/* SPDX-License-Identifier: BSD-3-Clause */
#include "runtime.h"

#include <sys/eventfd.h>

#include <rte_version.h>

#include "origin.h"
#include "placement.h"

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#define tell_systemd(state) sd_notify(0, state)
#else
#define tell_systemd(state)
#endif

void
vn_stop(struct vn_runtime *rt)
{
	uint64_t never = 0;

	if (!atomic_compare_exchange_strong(&rt->stop_time, &never, vn_now()))
		return;
	rt->stopping = true;
	eventfd_write(rt->stop_fd, 1);
}

int
vn_thread_start(const struct vn_runtime *rt, pthread_t *thread, const char *name,
		void *(*run)(void *context), void *context)
{
	pthread_attr_t attributes;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpu_set_t), &rt->control.cpus);
	error = pthread_create(thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	if (error != 0)
		return vn_failure("cannot start the %s thread: %s", name, strerror(error));
	pthread_setname_np(*thread, name);
	return 0;
}

static int
call(int (*hook)(struct vn_runtime *rt), struct vn_runtime *rt)
{
	return hook ? hook(rt) : 0;
}

static int
first_error(int earlier, int later)
{
	/* A missed limit must not hide a failure. */
	return earlier < 0 && (earlier != -ERANGE || later == 0) ? earlier : later;
}

static int
check(struct vn_runtime *rt)
{
	const struct vn_settings *settings = &rt->settings;
	int ret = settings->conf ? vn_output_protect("--conf", settings->conf) : 0;

	if (ret == 0)
		ret = call(rt->app->check, rt);
	if (settings->burst == 0)
		rt->settings.burst = rt->app->burst ?: 32;
	if (ret == 0)
		ret = vn_settings_check(settings, rt->changes_ports);
	if (ret == 0)
		ret = vn_eal_check(settings);
	if (ret == 0)
		ret = vn_pcap_ports_check(settings);
	if (ret == 0 && settings->json)
		ret = vn_output_check(&rt->json, "--json", settings->json);
	return ret;
}

static int
plan(struct vn_runtime *rt)
{
	int ret = vn_workers_init(rt);

	if (ret == 0)
		ret = vn_ports_find(rt);
	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++)
		ret = vn_port_plan(rt, &rt->ports[i]);
	if (ret == 0)
		ret = call(rt->app->plan, rt);
	return ret;
}

/* Take a step that judges the settings, and point at the file's keys if it finds them bad. */
static int
judge(int (*step)(struct vn_runtime *rt), struct vn_runtime *rt)
{
	char said[4096] = "";
	FILE *copy = rt->settings.conf ? fmemopen(said, sizeof(said) - 1, "w") : NULL;
	int ret;

	vn_log_copy_to(copy);
	ret = step(rt);
	vn_log_copy_to(NULL);
	if (copy)
		fclose(copy);
	if (ret == -EINVAL)
		vn_origin_explain(rt->settings.conf, said);
	return ret;
}

static int
start_ports(struct vn_runtime *rt)
{
	int ret = vn_pools_create(rt);

	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++)
		ret = vn_pcap_port_commit(&rt->ports[i]);
	for (unsigned int i = 0; ret == 0 && i < rt->port_count; i++)
		ret = vn_port_start(rt, &rt->ports[i]);
	return ret;
}

static void
stop_ports(struct vn_runtime *rt)
{
	for (unsigned int i = 0; i < rt->port_count; i++)
		vn_port_stop(&rt->ports[i]);
}

static int
run_tasks(struct vn_runtime *rt)
{
	int ret;

	vn_telemetry_serve(rt);
	ret = vn_server_start(rt);
	if (ret < 0)
		return ret;
	vn_placement_describe(rt);
	vn_log("ready");
	tell_systemd("READY=1");
	ret = call(rt->app->await, rt);
	if (ret < 0)
		return ret;
	atomic_compare_exchange_strong(&rt->started, &(uint64_t){0}, vn_now());
	if (rt->settings.duration) {
		rt->deadline = rt->started + rt->settings.duration;
		vn_control_wake(&rt->control);
	}
	vn_workers_run(rt);
	atomic_compare_exchange_strong(&rt->ended, &(uint64_t){0}, vn_now());
	return 0;
}

static int
report(struct vn_runtime *rt)
{
	struct vn_snapshot snapshot;
	int ret = 0;

	vn_snapshot_take(rt, &snapshot);
	vn_display_totals(rt, &snapshot);
	if (rt->settings.json) {
		ret = vn_output_open(&rt->json);
		if (ret == 0)
			ret = vn_json_write(rt, &snapshot, &rt->json);
	}
	return ret;
}

static int
run(struct vn_runtime *rt)
{
	int ret;

	vn_placement_for_control(rt, &rt->control.cpus);
	ret = vn_control_start(rt);
	if (ret < 0)
		return ret;
	ret = call(rt->app->open, rt);
	if (ret == 0) {
		ret = run_tasks(rt);
		tell_systemd("STOPPING=1");
		vn_stop(rt);
		vn_server_stop(&rt->server);
		ret = first_error(ret, call(rt->app->finish, rt));
	}
	vn_telemetry_serve(NULL);
	vn_control_stop(&rt->control);
	stop_ports(rt);
	if (ret != -EINVAL)
		ret = first_error(ret, report(rt));
	vn_control_end_chores(&rt->control);
	return ret;
}

static int
run_with_eal(struct vn_runtime *rt)
{
	int ret = vn_control_block_signals(&rt->control);
	uint16_t id;

	sched_getaffinity(0, sizeof(rt->allowed_cpus), &rt->allowed_cpus);
	rt->stop_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (ret == 0)
		ret = judge(vn_eal_start, rt);
	if (ret == 0) {
		ret = judge(plan, rt);
		if (ret == 0 && !rt->settings.check)
			ret = start_ports(rt) ?: run(rt);
		stop_ports(rt);
		RTE_ETH_FOREACH_DEV (id)
			rte_eth_dev_close(id);
		rte_eal_cleanup();
	}
	vn_instance_release(&rt->instance);
	return ret;
}

int
vn_main(const struct vn_app *app, int argc, char **argv)
{
	static struct vn_runtime rt;
	static char program[32];
	int ret;

	rt.app = app;
	rt.promiscuous = true;
	rt.deadline = VN_NEVER;
	rt.baseline.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_mutex_init(&rt.control.lock, NULL);
	snprintf(program, sizeof(program), "vecnet-%s", app->name);
	vn_log_init(program);

	ret = vn_settings_read(&rt.settings, app, argc, argv);
	if (ret == 0 && rt.settings.help) {
		vn_settings_help(app, stdout);
	} else if (ret == 0 && rt.settings.version) {
		printf("%s %s (%s)\n", program, VECNET_VERSION, rte_version());
	} else if (ret == 0) {
		vn_output_init();
		ret = judge(check, &rt);
		/* The user's own EAL arguments would have it take devices. */
		if (ret == 0 && !(rt.settings.check && rt.settings.has_eal))
			ret = run_with_eal(&rt);
		if (ret == 0 && rt.settings.check)
			vn_log("%s is valid", rt.settings.conf ?: "the command line");
	}
	return ret == 0 ? 0 : ret == -EINVAL ? 2 : ret == -ERANGE ? 3 : 1;
}
