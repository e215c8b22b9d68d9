/* SPDX-License-Identifier: BSD-3-Clause */
#include <jansson.h>
#include <unistd.h>

#include "app/runtime.h"
#include "conductor.h"
#include "receiver.h"
#include "replay/player.h"
#include "rfc2544/report.h"
#include "sched/worker.h"
#include "send/generator.h"
#include "traffic/random.h"

static struct options options;

static struct tester tester;
static struct neighbours neighbours;
static struct replay replay;
static pthread_t conductor_thread;
static bool conducting;

static struct results results;

static int
validate(struct vn_runtime *rt)
{
	const int ret = options_validate(&options, &rt->settings);

	if (ret < 0 || !options.replay.path)
		return ret;
	replay.options = options.replay;
	return replay_open(&replay, &options.traffic.defaults);
}

static void
plan_measure(struct vn_runtime *rt)
{
	struct measure *measure = &tester.measure;

	measure->on = options.measure;
	measure->sent = options.rx_only ? NULL : generator_sent;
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
	if (options.replay.path)
		return player_plan(&tester.senders, &replay, tester.streams.stream, options.count);
	return generator_plan(&tester.senders, &tester.streams)
		       ?: neighbours_plan(&neighbours, &options.gateways, &tester.senders,
					  &tester.streams, &rt->stats);
}

static int
plan(struct vn_runtime *rt)
{
	int ret = senders_init(&tester.senders, options.link_wait);

	tester.streams.options = &options.traffic;
	tester.streams.stamped = options.measure;
	tester.streams.replayed = options.replay.path;
	tester.linger = options.linger;
	if (options.rfc2544.on) {
		rfc2544_begin(&results.rfc2544, &options.rfc2544, &tester.streams);
	} else {
		tester.started = &rt->started;
		tester.ended = &rt->ended;
	}
	if (ret == 0 && !options.rx_only)
		ret = streams_plan(&tester.streams);
	if (ret == 0)
		ret = plan_senders(rt);
	plan_measure(rt);
	return ret
		       ?: receivers_plan(&tester.senders, &tester.measure, &neighbours,
					 options.rx_only && !options.measure ? options.count
									     : NO_COUNT);
}

static int
open_streams(struct vn_runtime *rt __rte_unused)
{
	if (!options.replay.path)
		streams_open(&tester.streams);
	return 0;
}

static const struct vn_port *
sending_port_down(void)
{
	for (unsigned int i = 0; i < tester.senders.count; i++)
		if (!tester.senders.sender[i]->txq->port->carrier)
			return tester.senders.sender[i]->txq->port;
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
	static struct conductor conductor = {&options, &tester, &neighbours, &results};
	int ret = options.rx_only && options.gateways.count == 0 ? 0 : await_carrier();

	if (ret == 0)
		ret = vn_thread_start(&conductor_thread, "vecnet-conduct", conduct, &conductor);
	conducting = ret == 0;
	return ret;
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
finish(struct vn_runtime *rt __rte_unused)
{
	const struct measure_report report = measure_report();
	int ret = 0;

	if (!conducting)
		return 0;
	pthread_join(conductor_thread, NULL);
	if (options.replay.path)
		ret = replay_close(&replay, vn_ports[0]);
	else if (options.rfc2544.on)
		ret = rfc2544_conclude(&results.rfc2544);
	else if (options.measure && results.status == 0)
		ret = measure_conclude(&report, results.cut_short);
	if (tester.senders.carrier_lost)
		return report_no_carrier(sending_port_down());
	return results.status < 0 ? results.status : ret;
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
				    json_real((double)results.behind / VN_SECOND));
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
