/* SPDX-License-Identifier: BSD-3-Clause */
#include <unistd.h>

#include "pktgen.h"

#define FIELD(name) offsetof(struct pktgen, name)

static struct pktgen pktgen = {.count = NO_COUNT, .link_wait = 15 * VN_SECOND};

static bool
parse_speed(struct vn_value *value)
{
	double *speed = value->field;
	const char *end = vn_scan_decimal(value->text, speed);

	if (strcasecmp(value->text, "max") == 0)
		*speed = SPEED_MAX;
	else if (!end || *end != '\0' || *speed < 0.001 || *speed > 1e9)
		return vn_reject(value, "use max, or a factor from 0.001 to 1e9, such as 2");
	return true;
}

/* clang-format off */
static const struct vn_option options[] = {
	{"count", 0, "N", "send exactly this many frames; with --rx-only, expect them",
	 vn_parse_number, FIELD(count), 0, INT64_MAX},
	{"rate", 0, "RATE", "1000pps, 14.88Mpps, 2.5Gbps or 50% (default: the most)",
	 rate_parse, FIELD(rate), 0, 0},
	{"size", 0, "N", "bytes in a frame, with its 4-byte FCS (default: 64)",
	 vn_parse_number, FIELD(size), RTE_ETHER_MIN_LEN, UINT16_MAX + RTE_ETHER_CRC_LEN},
	{"src-mac", 0, "MAC", "default: the port's own",
	 vn_parse_mac, FIELD(source), 0, 0},
	{"dst-mac", 0, "MAC", "default: 02:00:00:00:00:00",
	 vn_parse_mac, FIELD(destination), 0, 0},
	{"pcap", 0, "FILE", "send the frames of a pcap or pcapng file",
	 vn_parse_text, FIELD(pcap), 0, 0},
	{"speed", 0, "X|max", "replay this many times faster than recorded (default: 1)",
	 parse_speed, FIELD(speed), 0, 0},
	{"loop", 0, "N", "replay this many times (default: 1)",
	 vn_parse_number, FIELD(loops), 1, INT64_MAX},
	{"rx-only", 0, NULL, "send nothing, and count what arrives",
	 vn_parse_bool, FIELD(rx_only), 0, 0},
	{"link-wait", 0, "SECONDS", "give up on a link this long down; 0 never (default: 15)",
	 vn_parse_seconds, FIELD(link_wait), 0, 86400 * VN_SECOND},
	{0},
};
/* clang-format on */

static int
check(struct vn_runtime *rt)
{
	const char *builds = pktgen.size                ? "--size"
			     : pktgen.source.given      ? "--src-mac"
			     : pktgen.destination.given ? "--dst-mac"
							: NULL;
	const char *replays = pktgen.speed != 0 ? "--speed" : pktgen.loops ? "--loop" : NULL;
	const char *sends = pktgen.pcap ? "--pcap" : pktgen.rate.unit ? "--rate" : builds;

	if (pktgen.rx_only && sends)
		return vn_bad_input("%s has no effect with --rx-only: drop one", sends);
	if (pktgen.pcap && builds)
		return vn_bad_input("%s has no effect with --pcap, which sends frames as they are: "
				    "drop one",
				    builds);
	if (!pktgen.pcap && replays)
		return vn_bad_input("%s applies only to a replay: add --pcap FILE", replays);
	if (pktgen.speed != 0 && pktgen.rate.unit)
		return vn_bad_input("--speed and --rate both set the pace: drop one");

	if (pktgen.size == 0)
		pktgen.size = RTE_ETHER_MIN_LEN;
	if (!pktgen.rx_only) {
		pktgen.duration = rt->settings.duration;
		rt->settings.duration = 0;
	}
	return pktgen.pcap ? replay_open(&pktgen.replay, pktgen.pcap, RTE_MAX(pktgen.loops, 1UL))
			   : 0;
}

static int
reject_percentage(const struct vn_port *port)
{
	return vn_bad_input("--rate %g%%: %s has no known speed; give an absolute rate, such as "
			    "1Mpps or 5Gbps",
			    pktgen.rate.value, port->name);
}

static int
plan(struct vn_runtime *rt)
{
	const struct vn_port *port = &rt->ports[0];
	const uint64_t mtu = pktgen.size - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;
	int ret;

	if (pktgen.rx_only)
		return receiver_plan(rt, &pktgen);
	if (mtu > port->mtu)
		return vn_bad_input("--size %" PRIu64 " is above the MTU of %s: use at most %u, or "
				    "add --mtu %" PRIu64,
				    pktgen.size, port->name,
				    port->mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN, mtu);
	/* AF_PACKET's driver reports 10 Gbit/s whatever the interface. */
	if (pktgen.rate.unit == RATE_PERCENT &&
	    (port->kind == VN_PORT_VECRING || port->kind == VN_PORT_KERNEL))
		return reject_percentage(port);
	udp_build(&pktgen, port);
	ret = sender_plan(rt, &pktgen);
	return ret < 0 ? ret : receiver_plan(rt, &pktgen);
}

static int
report_link_down(const struct vn_port *port)
{
	return vn_failure("%s: the link stayed down for %g s: start the other end, or raise "
			  "--link-wait",
			  port->name, (double)pktgen.link_wait / VN_SECOND);
}

/* A frame sent before the ports that should get it back are up would be lost for no fault. */
static int
await_links(struct vn_runtime *rt)
{
	const uint64_t deadline = pktgen.link_wait ? vn_now() + pktgen.link_wait : VN_NEVER;
	const struct vn_port *first = &rt->ports[0];

	if (pktgen.rx_only)
		return 0;
	VN_FOREACH_PORT (port, rt) {
		while (!port->link_up && !vn_stopping(rt) && vn_now() < deadline)
			usleep(5000);
		if (vn_stopping(rt))
			return 0;
		if (!first->link_up)
			return report_link_down(first);
		if (!port->link_up)
			vn_log("%s: the link is still down; sending all the same", port->name);
	}
	if (pktgen.rate.unit == RATE_PERCENT) {
		if (first->link_mbps == 0)
			return reject_percentage(first);
		pktgen.rate = (struct rate){RATE_BITS, pktgen.rate.value * first->link_mbps * 1e4};
	}
	return 0;
}

static int
finish(struct vn_runtime *rt)
{
	const struct vn_port *port = &rt->ports[0];
	int ret = pktgen.pcap ? replay_close(&pktgen.replay, pktgen.pcap, port) : 0;

	if (pktgen.time_lost > 0)
		vn_log("could not keep up with the rate: fell %.3f s behind in %.3f s",
		       (double)pktgen.time_lost / VN_SECOND,
		       (double)(rt->ended - rt->started) / VN_SECOND);
	return pktgen.link_lost ? report_link_down(port) : ret;
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.name = "pktgen",
		.summary =
			"Send UDP frames, or a capture, on the first port. Count what all receive.",
		.options = options,
		.state = &pktgen,
		.check = check,
		.plan = plan,
		.await = await_links,
		.finish = finish,
	};

	return vn_main(&app, argc, argv);
}
