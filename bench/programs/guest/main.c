/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: guest EAL-OPTIONS -- [OPTIONS] [LINK]...
 *
 * With no links, its ports are the EAL's. The telemetry command /bench/frames has its counts.
 * /bench/pace,KPPS holds all its ports together to that rate, or to none for 0. Paced frames are
 * timed, and /bench/latency has the median since it was last asked.
 */
#include "guest.h"

#include <err.h>
#include <getopt.h>

#include <rte_ethdev.h>

#include "app/telemetry_compat.h"
#include "util/count.h"

/* A switch parks a link after 20 ms at most. The odd part keeps the probes out of step with it. */
#define PROBE_GAP_US 25137

/* For each burst sent, so that a sender never crowds out its own receiving. */
#define MOST_READS 4

/* A port that is not the sender keeps its address known with one frame in so many rounds. */
#define QUIET_ROUNDS 65536

struct options options = {.size = 64, .hosts = 1, .flows = 1, .burst = 256, .depth = 1024};

static _Atomic uint64_t received, offered, sent, kpps;

static int
tell_frames(const char *command __rte_unused, const char *parameter __rte_unused,
	    struct rte_tel_data *dict)
{
	rte_tel_data_start_dict(dict);
	rte_tel_data_add_dict_uint(dict, "received", received);
	rte_tel_data_add_dict_uint(dict, "offered", offered);
	return rte_tel_data_add_dict_uint(dict, "sent", sent);
}

static int
tell_latency(const char *command __rte_unused, const char *parameter __rte_unused,
	     struct rte_tel_data *dict)
{
	rte_tel_data_start_dict(dict);
	return rte_tel_data_add_dict_uint(
		dict, "ns", take_median_latency() * 1000 / (rte_get_tsc_hz() / 1000000));
}

static int
set_pace(const char *command __rte_unused, const char *parameter, struct rte_tel_data *dict)
{
	kpps = strtoul(parameter ?: "0", NULL, 10);
	return rte_tel_data_start_dict(dict);
}

static void
parse_options(int argc, char **argv)
{
	static unsigned int *const numbers[] = {&options.size,  &options.hosts, &options.burst,
						&options.depth, &options.vlan,  &options.flows,
						&options.vni,   &options.sender};
	static const struct option table[] = {
		{"size", required_argument, NULL, 0},
		{"hosts", required_argument, NULL, 0},
		{"burst", required_argument, NULL, 0},
		{"depth", required_argument, NULL, 0},
		{"vlan", required_argument, NULL, 0},
		{"flows", required_argument, NULL, 0},
		{"vni", required_argument, NULL, 0},
		{"sender", required_argument, NULL, 0},
		{"send-only", no_argument, &options.send_only, 1},
		{"receive-only", no_argument, &options.receive_only, 1},
		{"write-all", no_argument, &options.write_all, 1},
		{"read-all", no_argument, &options.read_all, 1},
		{"in-place", no_argument, &options.in_place, 1},
		{"yield", no_argument, &options.yield, 1},
		{"probe", no_argument, &options.probe, 1},
		{0},
	};

	for (int index, found; (found = getopt_long(argc, argv, "", table, &index)) != -1;) {
		if (found != 0)
			exit(2);
		if (table[index].has_arg)
			*numbers[index] = strtoul(optarg, NULL, 10);
	}
	if (options.burst - 1 >= MAX_BURST || options.size > LONGEST - RTE_VLAN_HLEN ||
	    !rte_is_power_of_2(options.hosts))
		errx(2, "use a burst of 1 to %d, a size up to 9000, and a power of two of hosts",
		     MAX_BURST);
}

/* How many frames a paced port may send now. What it owes after a pause is forgotten. */
static unsigned int
frames_due(uint64_t *next, uint64_t now, double gap)
{
	const double owed = now > *next ? (double)(now - *next) / gap : 0;
	const unsigned int due = owed < options.burst ? (unsigned int)owed : options.burst;

	*next = due == options.burst ? now : *next + (uint64_t)((double)due * gap);
	return due;
}

static void
serve(struct port *port, unsigned int count, uint64_t stamp)
{
	unsigned int got = options.burst;

	for (unsigned int i = 0; !options.send_only && i < MOST_READS && got == options.burst;
	     i++) {
		got = port->receive(port);
		vn_count(&received, got);
	}
	if (count > 0 && !options.receive_only) {
		vn_count(&offered, count);
		vn_count(&sent, port->send(port, count, stamp));
	}
}

/* One end's frames go untimed, and only keep its address known. */
static void
probe(struct port *pair, uint64_t now)
{
	static uint64_t next;

	pair[1].receive(&pair[1]);
	if (now < next)
		return;
	next = now + rte_get_tsc_hz() / 1000000 * PROBE_GAP_US;
	pair[0].receive(&pair[0]);
	pair[0].send(&pair[0], 1, rte_rdtsc());
	pair[1].send(&pair[1], 1, 0);
}

static bool
is_quiet(unsigned int port)
{
	return options.sender && port % 2 != options.sender - 1;
}

static __rte_noreturn void
run(struct port *ports, unsigned int count)
{
	const unsigned int busy = count - 2 * options.probe;
	const double cycles = (double)rte_get_tsc_hz() * busy / 1e3;

	for (uint64_t next = 0, round = 0;; round++) {
		const uint64_t now = rte_rdtsc(), pace = kpps;
		const unsigned int due =
			pace ? frames_due(&next, now, cycles / (double)pace) : options.burst;

		for (unsigned int i = 0; i < busy; i++)
			serve(&ports[i], is_quiet(i) ? round % QUIET_ROUNDS == 0 : due,
			      pace ? now : 0);
		if (options.probe)
			probe(ports + busy, now);
		if (options.yield)
			sched_yield();
	}
}

int
main(int argc, char **argv)
{
	const int used = rte_eal_init(argc, argv);
	unsigned int count;
	struct port *ports;

	if (used < 0)
		return 2;
	parse_options(argc - used, argv + used);
	argv += used + optind;
	count = argc - used - optind ?: rte_eth_dev_count_avail();
	ports = calloc(count, sizeof(*ports));
	if (count < 1 + 2U * options.probe || !ports)
		errx(2, "name a link, or give the EAL a port");
	for (unsigned int i = 0; i < count; i++) {
		make_frames(&ports[i], i);
		if (*argv)
			link_open(&ports[i], argv[i]);
		else
			ethdev_open(&ports[i], i);
	}
	rte_telemetry_register_cmd("/bench/frames", tell_frames,
				   "Frames received, offered and sent.");
	rte_telemetry_register_cmd("/bench/latency", tell_latency,
				   "The median, since it was last asked.");
	rte_telemetry_register_cmd("/bench/pace", set_pace, "Parameters: kpps, or 0 for no limit.");
	run(ports, count);
}
