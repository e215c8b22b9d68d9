/* SPDX-License-Identifier: BSD-3-Clause */
#include <jansson.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pktgen.h"
#include "traffic/random.h"

static struct pktgen pktgen;

static void *
add_stream(struct vn_value *name)
{
	struct stream_spec *spec = &pktgen.specs[pktgen.spec_count];
	bool valid = pktgen.spec_count < MAX_STREAMS ||
		     vn_reject(name, "use at most %d streams", MAX_STREAMS);

	if (valid && strlen(name->text) >= sizeof(spec->name))
		valid = vn_reject(name, "use a name of under %zu bytes", sizeof(spec->name));
	for (unsigned int i = 0; valid && i < pktgen.spec_count; i++)
		if (strcmp(pktgen.specs[i].name, name->text) == 0)
			valid = vn_reject(name,
					  "there is such a stream already: give each its own name");
	if (!valid)
		return NULL;
	if (name->text[0] != '\0')
		snprintf(spec->name, sizeof(spec->name), "%s", name->text);
	else
		snprintf(spec->name, sizeof(spec->name), "%u", pktgen.spec_count);
	pktgen.spec_count++;
	return spec;
}

static int
check(struct vn_runtime *rt)
{
	int ret = options_check(&pktgen, rt);

	return ret == 0 && pktgen.replay.path ? replay_open(&pktgen.replay, &pktgen.defaults) : ret;
}

static int
plan(struct vn_runtime *rt)
{
	struct measure *measure = &pktgen.measure;
	int ret = pktgen.rx_only ? 0 : streams_plan(&pktgen);

	if (ret == 0)
		ret = pktgen.replay.path ? player_plan(&pktgen) : generator_plan(&pktgen);
	if (ret == 0 && !pktgen.replay.path)
		ret = neighbours_plan(&pktgen);
	if (ret == 0)
		ret = receiver_plan(&pktgen);
	/* A receiver tells one sender's numbers from the next one's by the run. */
	measure->run = pktgen.rx_only ? ANY_RUN : random_pick(vn_now(), getpid(), MAX_RUNS);
	measure->accepting = pktgen.rx_only ? ANY_RUN : NO_RUN;
	if (measure->on && !pktgen.rfc2544.on)
		measure_add_counters(rt, &pktgen);
	return ret;
}

static int
open_pools(struct vn_runtime *rt __rte_unused)
{
	pktgen.bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (pktgen.bell < 0)
		return vn_failure("cannot make a descriptor: %m");
	if (!pktgen.replay.path)
		streams_open(&pktgen);
	return 0;
}

static const struct vn_port *
sending_port_down(void)
{
	for (unsigned int i = 0; i < pktgen.sender_count; i++)
		if (!pktgen.senders[i]->task.txq->port->link_up)
			return pktgen.senders[i]->task.txq->port;
	return NULL;
}

static int
report_link_down(const struct vn_port *port)
{
	return vn_failure(
		"%s: the link stayed down for %g s: start the other end, or raise --link-wait",
		port ? port->name : "a port", (double)pktgen.link_wait / VN_SECOND);
}

/* A frame sent before the ports that should get it back are up would be lost for no fault. */
static int
await_links(struct vn_runtime *rt)
{
	const uint64_t deadline = pktgen.link_wait ? vn_now() + pktgen.link_wait : VN_NEVER;

	VN_FOREACH_PORT (port, rt)
		while (!port->link_up && !vn_stopping(rt) && vn_now() < deadline)
			usleep(5000);
	if (vn_stopping(rt))
		return 0;
	if (sending_port_down())
		return report_link_down(sending_port_down());
	VN_FOREACH_PORT (port, rt)
		if (!port->link_up)
			vn_log("%s: the link is still down; going on all the same", port->name);
	return streams_resolve_rates(&pktgen);
}

static int
start(struct vn_runtime *rt)
{
	int ret = pktgen.rx_only && pktgen.gateways.count == 0 ? 0 : await_links(rt);

	if (ret == 0)
		ret = vn_thread_start(rt, &pktgen.conductor, "vecnet-conduct", conduct, &pktgen);
	pktgen.conducting = ret == 0;
	return ret;
}

static int
finish(struct vn_runtime *rt)
{
	int ret = 0;

	if (!pktgen.conducting)
		return 0;
	pthread_join(pktgen.conductor, NULL);
	if (pktgen.replay.path)
		ret = replay_close(&pktgen.replay, &rt->ports[0]);
	else if (pktgen.rfc2544.on)
		ret = rfc2544_conclude(&pktgen);
	else if (pktgen.measure.on && pktgen.result == 0)
		ret = measure_conclude(&pktgen);
	if (pktgen.link_lost)
		return report_link_down(sending_port_down());
	return pktgen.result < 0 ? pktgen.result : ret;
}

static void
describe(const struct vn_runtime *rt __rte_unused, json_t *root)
{
	if (pktgen.rfc2544.on)
		rfc2544_describe(&pktgen, root);
	else if (pktgen.measure.on)
		measure_describe(&pktgen, root);
	if (!pktgen.rx_only && !pktgen.rfc2544.on)
		json_object_set_new(root, "seconds_behind",
				    json_real((double)pktgen.behind / VN_SECOND));
}

int
main(int argc, char **argv)
{
	static const struct vn_section section = {"stream", stream_options, add_stream};
	static const struct vn_app app = {
		.name = "pktgen",
		.summary =
			"Send traffic, or a capture, on the first port. Count or measure what all receive.",
		.options = pktgen_options,
		.section = &section,
		.state = &pktgen,
		.burst = 64,
		.check = check,
		.plan = plan,
		.open = open_pools,
		.await = start,
		.finish = finish,
		.describe = describe,
	};

	pktgen.count = NO_COUNT;
	pktgen.link_wait = 15 * VN_SECOND;
	pktgen.measure.max_loss = pktgen.rfc2544.resolution = -1;
	return vn_main(&app, argc, argv);
}
