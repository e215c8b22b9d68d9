/* SPDX-License-Identifier: BSD-3-Clause */
#include <jansson.h>
#include <unistd.h>

#include "app/json.h"
#include "conductor.h"
#include "receiver.h"
#include "replay/player.h"
#include "rfc2544/report.h"
#include "sched/worker.h"
#include "send/generator.h"
#include "traffic/random.h"
#include "verdict/junit.h"
#include "verdict/verdict.h"

static struct options options;

static struct tester tester;
static struct replay replay;
static pthread_t conductor_thread;
static bool conducting;

static struct results results;
static struct conductor conductor = {&options, &tester, &results};
static struct vn_output junit;

static int
validate(struct vn_runtime *rt)
{
	int ret = options_validate(&options, &rt->settings);

	if (ret == 0 && options.replay.paths.count)
		ret = replay_open(&replay, &options.replay);
	if (ret == 0 && options.junit_path)
		ret = vn_error_blame(vn_output_check(&junit, "--junit", options.junit_path), NULL,
				     "junit");
	return ret;
}

static void
plan_measure(struct vn_runtime *rt)
{
	struct measure *measure = &tester.measure;

	measure->on = options.measure;
	measure->sent = options.rx_only || tester.streams.replayed ? NULL : generator_sent;
	measure->context = &tester.senders;
	measure->expected = options.count;
	/* A receiver tells one sender's numbers from the next one's by the run. */
	measure->run = options.rx_only ? ANY_RUN : random_pick(vn_now(), getpid(), MAX_RUNS);
	measure->accepting = options.rx_only ? ANY_RUN : NO_RUN;
	if (measure->on && !options.rfc2544.on)
		measure_add_counters(&rt->stats, measure);
	/* A receiver that slept would add its own latency and loss to those of the device. */
	VN_FOREACH_PORT (port)
		vn_port_policy.busy_poll |= measure->on && port->type->traits.on_a_wire;
	if (vn_port_policy.busy_poll)
		vn_workers_never_sleep();
}

static int
plan_senders(struct vn_runtime *rt)
{
	const int ret = tester.streams.replayed ? player_plan(&tester.senders, &replay,
							      &tester.streams, options.count)
						: generator_plan(&tester.senders, &tester.streams);

	if (ret < 0 || (tester.streams.replayed && options.gateways.count == 0))
		return ret;
	return neighbours_plan(&tester.neighbours, &options.gateways, &tester.senders,
			       &tester.streams, &rt->stats);
}

static int
check_min_rate(void)
{
	VN_FOREACH_PORT (port)
		if (options.limits.min_rate.unit == VN_RATE_PERCENT && !port->limits.has_speed &&
		    (port->id == 0 || streams_on(&tester.streams, port) > 0))
			return vn_bad_option(
				"min-rate",
				"--min-rate %g%%: %s has no known speed; give an absolute "
				"rate, such as 1Mpps or 5Gbps",
				options.limits.min_rate.value, port->name);
	return 0;
}

static int
plan(struct vn_runtime *rt)
{
	int ret = senders_init(&tester.senders, options.link_wait);

	tester.streams.options = &options.traffic;
	tester.streams.stamped = options.measure;
	tester.streams.replayed = options.replay.paths.count > 0;
	tester.linger = options.linger;
	tester.fixed_linger = options.rfc2544.strict;
	if (options.rfc2544.on) {
		rfc2544_begin(&results.rfc2544, &options.rfc2544, &tester.streams, rt->argv);
	} else {
		tester.started = &rt->started;
		tester.ended = &rt->ended;
	}
	if (ret == 0 && !options.rx_only)
		ret = streams_plan(&tester.streams);
	if (ret == 0)
		ret = check_min_rate() ?: plan_senders(rt);
	plan_measure(rt);
	return ret
		       ?: receivers_plan(&tester.senders, &tester.measure, &tester.neighbours,
					 options.rx_only && !options.measure ? options.count
									     : NO_COUNT);
}

static int
open_streams(struct vn_runtime *rt __rte_unused)
{
	return tester.streams.replayed ? 0 : streams_open(&tester.streams);
}

static const struct vn_port *
sending_port_down(void)
{
	for (unsigned int id = 0; id < tester.streams.count; id++)
		if (!tester.streams.stream[id].port->carrier)
			return tester.streams.stream[id].port;
	return NULL;
}

static int
report_no_carrier(const struct vn_port *port)
{
	return vn_failure(
		"%s: the link stayed down for %g s: start the other end, or raise --link-wait",
		port ? port->name : "a port", (double)options.link_wait / VN_SECOND);
}

/* A frame sent before the ports that should get it back are up would be lost for no fault. */
static int
await_carrier(void)
{
	const uint64_t deadline = options.link_wait ? vn_now() + options.link_wait : VN_NEVER;

	VN_FOREACH_PORT (port)
		while (!port->carrier && !vn_stopping() && vn_now() < deadline)
			usleep(5000);
	if (vn_stopping())
		return 0;
	if (sending_port_down())
		return report_no_carrier(sending_port_down());
	VN_FOREACH_PORT (port)
		if (!port->carrier)
			vn_log("%s: the link is still down; going on all the same", port->title);
	return streams_resolve_rates(&tester.streams);
}

static int
start(struct vn_runtime *rt __rte_unused)
{
	int ret = options.rx_only && options.gateways.count == 0 ? 0 : await_carrier();

	if (ret == 0)
		ret = vn_thread_start(&conductor_thread, "vecnet-conduct", conduct, &conductor);
	conducting = ret == 0;
	return verdict_note(ret);
}

static struct measure_report
measure_report(void)
{
	struct measure_report report = {
		.measure = &tester.measure,
		.limits = &options.limits,
		.names_ports = options.traffic.bidir,
		.stream_count = options.rx_only ? options.traffic.spec_count : tester.streams.count,
	};

	for (unsigned int id = 0; id < report.stream_count; id++) {
		const struct stream *sent = options.rx_only ? NULL : &tester.streams.stream[id];

		report.streams[id].name = sent ? sent->spec.name : options.traffic.specs[id].name;
		report.streams[id].port = sent ? sent->port->number : 0;
	}
	return report;
}

static int
report_results(void)
{
	const struct measure_report report = measure_report();
	int failure = results.status, ret = 0;

	if (tester.senders.carrier_lost)
		failure = verdict_note(report_no_carrier(sending_port_down()));
	if (tester.streams.replayed)
		failure = verdict_note(replay_close(&replay)) ?: failure;
	if (options.rfc2544.on)
		ret = rfc2544_conclude(&results.rfc2544);
	else if (results.status == 0)
		ret = conclude(&conductor, &report);
	return failure ?: verdict_note(ret);
}

static int
finish(struct vn_runtime *rt)
{
	int ret = 0;

	if (conducting) {
		pthread_join(conductor_thread, NULL);
		ret = report_results();
	}
	return junit_write(junit, options.dut, (double)vn_counted_time(rt) / VN_SECOND) ?: ret;
}

static void
describe(json_t *root)
{
	const struct measure_report report = measure_report();

	if (options.rfc2544.on)
		rfc2544_describe(&results.rfc2544, root);
	else if (options.measure)
		measure_describe(&report, root);
	if (!options.rx_only && !options.rfc2544.on)
		json_object_set_new(root, "seconds_behind",
				    json_real((double)results.outcome.behind / VN_SECOND));
	json_object_set(root, "limits", verdict_checks());
	if (options.dut)
		json_object_set_new(root, "dut", vn_json_text(options.dut));
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.schema =
			{.name = "pktgen",
			 .summary =
				 "Send traffic, or a capture, on the first port. Count or measure what all receive.",
			 .options = option_table,
			 .section = &stream_section},
		.options = &options,
		.burst = 64,
		.validate = validate,
		.plan = plan,
		.open = open_streams,
		.await = start,
		.finish = finish,
		.describe = describe,
	};

	options_init(&options);
	return vn_main(&app, argc, argv);
}
