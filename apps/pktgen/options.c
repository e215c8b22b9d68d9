/* SPDX-License-Identifier: BSD-3-Clause */
#include "options.h"

#define FIELD(name) offsetof(struct options, name)
#define SPEC(name) offsetof(struct stream_spec, name)

static_assert(FIELD(traffic.defaults) == 0, "one table serves both");

/* clang-format off */
#define TRAFFIC_OPTIONS \
	{"rate", 0, "RATE", "1000pps, 14.88Mpps, 2.5Gbps or 50% (default: the most)", \
	 vn_parse_rate, SPEC(rate), 0, 0}, \
	{"size", 0, "SIZES", "with the FCS: 64 (default), 64-1518, 64:7,594:4 or imix", \
	 sizes_parse, SPEC(sizes), 0, 0}, \
	{"proto", 0, "udp|tcp|icmp", "default: udp", \
	 vn_parse_choice, SPEC(proto), 0, 0}, \
	{"ipv6", 0, NULL, "default: as the addresses are, or else IPv4", \
	 spec_parse_choice, SPEC(ipv6), 0, 0}, \
	{"vlan", 0, "ID[,INNER]", "add a tag, or two for QinQ", \
	 spec_parse_vlans, SPEC(vlans), 0, 0}, \
	{"flows", 0, "N", "this many distinct flows, in equal shares", \
	 vn_parse_number, SPEC(flows), 1, INT64_MAX}, \
	{"src-mac", 0, "RANGE", "A, A-B, random or random:A-B (default: the port's)", \
	 field_parse_mac, SPEC(fields[SRC_MAC]), 0, 0}, \
	{"dst-mac", 0, "RANGE", "default: the next port's, or 02:00:00:00:00:00", \
	 field_parse_mac, SPEC(fields[DST_MAC]), 0, 0}, \
	{"src-ip", 0, "RANGE", "also A/LENGTH (default: 198.18.0.1 or 2001:2::1)", \
	 field_parse_ip, SPEC(fields[SRC_IP]), 0, 0}, \
	{"dst-ip", 0, "RANGE", "default: 198.19.0.1 or 2001:2:0:1::1", \
	 field_parse_ip, SPEC(fields[DST_IP]), 0, 0}, \
	{"src-port", 0, "RANGE", "default: 49152", \
	 field_parse_port, SPEC(fields[SRC_PORT]), 0, 0}, \
	{"dst-port", 0, "RANGE", "default: 9", \
	 field_parse_port, SPEC(fields[DST_PORT]), 0, 0}, \
	{"tcp-flags", 0, "FLAGS", "such as syn,ack; none, numbers or random (default: ack)", \
	 mark_parse_tcp_flags, SPEC(marks[TCP_FLAGS]), 0, UINT8_MAX}, \
	{"dscp", 0, "VALUES", "46, ef, 0-63, ef,af41,0 or random (default: 0)", \
	 mark_parse_dscp, SPEC(marks[DSCP]), 0, 63}, \
	{"ttl", 0, "VALUES", "or IPv6's hop limit (default: 64)", \
	 mark_parse, SPEC(marks[TTL]), 0, UINT8_MAX}, \
	{"vlan-priority", 0, "VALUES", "of the outer tag, from 0 to 7 (default: 0)", \
	 mark_parse, SPEC(marks[PRIORITY]), 0, 7}, \
	{"payload", 0, "CONTENT", "zeros (default), random, increment, or hex bytes to repeat", \
	 payload_parse, SPEC(payload), 0, 0}

static const struct vn_option stream_options[] = {
	TRAFFIC_OPTIONS,
	{"port", 0, "N", "", spec_parse_port, SPEC(port), 0, VN_MAX_DEVICES - 1},
	{0},
};

const struct vn_option option_table[] = {
	{"count", 0, "N", "send exactly this many frames; with --rx-only, expect them",
	 vn_parse_number, FIELD(count), 0, INT64_MAX},
	TRAFFIC_OPTIONS,
	{"seed", 0, "N", "for all that is random (default: 0)",
	 vn_parse_number, FIELD(traffic.seed), 0, UINT64_MAX},
	{"checksums", 0, "auto|hardware|software", "who sets them (default: auto, which is software)",
	 vn_parse_choice, FIELD(traffic.checksums), 0, 0},
	{"gateway", 0, "ADDRESS", "send to this router; once for each port, in order",
	 gateways_parse, FIELD(gateways), 0, 0},
	{"bidir", 0, NULL, "send on all ports, every second one in reverse; or split a replay",
	 vn_parse_bool, FIELD(traffic.bidir), 0, 0},
	{"rx-only", 0, NULL, "send no traffic, and count what arrives",
	 vn_parse_bool, FIELD(rx_only), 0, 0},
	{"measure", 0, NULL, "stamp frames, and report loss, order and latency",
	 vn_parse_bool, FIELD(measure), 0, 0},
	{"max-loss", 0, "PERCENT", "exit with 3 above this; with --rfc2544, the tolerance",
	 limits_parse_percent, FIELD(limits.max_loss), 0, 0},
	{"max-latency", 0, "TIME", "exit with 3 if p99 is above 50us, say; or max:1ms",
	 limits_parse_latency, FIELD(limits.max_latency), 0, 0},
	{"min-rate", 0, "RATE", "exit with 3 if a port's rate, or a throughput, is lower",
	 vn_parse_rate, FIELD(limits.min_rate), 0, 0},
	{"junit", 0, "FILE", "write there, as JUnit XML, whether each limit was met",
	 vn_parse_text, FIELD(junit_path), 0, 0},
	{"dut", 0, "TEXT", "name the device under test in the reports",
	 vn_parse_text, FIELD(dut), 0, 0},
	{"rfc2544", 0, NULL, "run its benchmarks, in trials of --duration (default: 5)",
	 vn_parse_bool, FIELD(rfc2544.on), 0, 0},
	{"strict", 0, NULL, "with the RFC's own frames, waits, trials and repetitions",
	 vn_parse_bool, FIELD(rfc2544.strict), 0, 0},
	{"repeat", 0, "N", "latency trials and burst searches (default: 1; strictly 20 and 50)",
	 vn_parse_number, FIELD(rfc2544.repeat), 1, 1000},
	{"learn-wait", 0, "SECONDS", "after learning frames (default: 0.05; strictly 2)",
	 vn_parse_seconds, FIELD(rfc2544.learn_wait), 0, 3600 * VN_SECOND},
	{"settle", 0, "SECONDS", "pause between trials (default: 0; strictly 5)",
	 vn_parse_seconds, FIELD(rfc2544.settle), 0, 3600 * VN_SECOND},
	{"tests", 0, "LIST", "of throughput,latency,loss,back-to-back (default: all)",
	 rfc2544_parse_tests, FIELD(rfc2544.tests), 0, 0},
	{"resolution", 0, "PERCENT", "end a search when this close (default: 1)",
	 limits_parse_percent, FIELD(rfc2544.resolution), 0, 0},
	{"csv", 0, "FILE", "write the results of --rfc2544 there",
	 vn_parse_text, FIELD(rfc2544.csv_path), 0, 0},
	{"html", 0, "FILE", "write them as a report with plots",
	 vn_parse_text, FIELD(rfc2544.html_path), 0, 0},
	{"pcap", 0, "FILE", "send a pcap or pcapng file's frames (repeatable); - is stdin",
	 paths_parse, FIELD(replay.paths), 0, 0},
	{"speed", 0, "X|max", "replay this many times faster than recorded (default: 1)",
	 replay_parse_speed, FIELD(replay.speed), 0, 0},
	{"loop", 0, "N", "replay this many times (default: 1)",
	 vn_parse_number, FIELD(replay.loops), 1, INT64_MAX},
	{"ip-step", 0, "N", "add this to a replay's IP addresses with each loop",
	 vn_parse_number, FIELD(replay.ip_step), 1, UINT32_MAX},
	{"pad", 0, NULL, "replay frames that a snap length cut, filled up with zeros",
	 vn_parse_bool, FIELD(replay.pad), 0, 0},
	{"segment", 0, NULL, "replay TCP frames that are over the MTU, cut into segments",
	 vn_parse_bool, FIELD(replay.segment), 0, 0},
	{"linger", 0, "SECONDS", "stop waiting for frames after this much silence",
	 vn_parse_seconds, FIELD(linger), VN_MS, 3600 * VN_SECOND},
	{"link-wait", 0, "SECONDS", "give up on a link this long down; 0 never (default: 15)",
	 vn_parse_seconds, FIELD(link_wait), 0, 86400 * VN_SECOND},
	{0},
};
/* clang-format on */

static void *
add_stream(void *fields, const struct vn_section *section, struct vn_value *name)
{
	struct traffic_options *traffic = &((struct options *)fields)->traffic;
	struct stream_spec *spec = &traffic->specs[traffic->spec_count];
	bool valid = traffic->spec_count < MAX_STREAMS ||
		     vn_reject(name, "use at most %d streams", MAX_STREAMS);

	if (valid && strlen(name->text) >= sizeof(spec->name))
		valid = vn_reject(name, "use a name of under %zu bytes", sizeof(spec->name));
	for (unsigned int i = 0; valid && i < traffic->spec_count; i++)
		if (strcmp(traffic->specs[i].name, name->text) == 0)
			valid = vn_reject(name,
					  "there is such a stream already: give each its own name");
	if (!valid)
		return NULL;
	if (name->text[0] != '\0')
		snprintf(spec->name, sizeof(spec->name), "%s", name->text);
	else
		snprintf(spec->name, sizeof(spec->name), "%u", traffic->spec_count);
	spec->section = section;
	traffic->spec_count++;
	return spec;
}

const struct vn_section_kind stream_section = {"stream", stream_options, add_stream};

void
options_init(struct options *options)
{
	options->count = NO_COUNT;
	options->link_wait = 15 * VN_SECOND;
	options->limits.max_loss = options->rfc2544.resolution = -1;
	options->rfc2544.learn_wait = options->rfc2544.settle = VN_NEVER;
}

enum mode {
	GENERATE = 1,
	RECEIVE = 2,
	REPLAY = 4,
	BENCHMARK = 8,
};

static int
check_modes(const struct options *options)
{
	const struct stream_spec *spec = &options->traffic.defaults;
	const struct rfc2544_settings *rfc2544 = &options->rfc2544;
	const unsigned int builds = GENERATE | BENCHMARK, stamps = builds | RECEIVE;
	const struct {
		bool given;
		const char *name;
		unsigned int modes;
	} uses[] = {
		{options->replay.paths.count, "--pcap", REPLAY},
		{rfc2544->on, "--rfc2544", BENCHMARK},
		{options->count != NO_COUNT, "--count", ~BENCHMARK},
		{spec->rate.unit, "--rate", ~RECEIVE},
		{spec->sizes.count, "--size", builds},
		{spec->proto, "--proto", builds},
		{spec->flows, "--flows", builds},
		{spec->fields[SRC_MAC].given, "--src-mac", ~RECEIVE},
		{spec->fields[DST_MAC].given, "--dst-mac", ~RECEIVE},
		{spec->fields[SRC_IP].given, "--src-ip", ~RECEIVE},
		{spec->fields[SRC_PORT].given, "--src-port", builds},
		{spec->fields[DST_PORT].given, "--dst-port", builds},
		{spec->marks[TCP_FLAGS].count, "--tcp-flags", builds},
		{spec->marks[DSCP].count, "--dscp", builds},
		{spec->marks[TTL].count, "--ttl", builds},
		{spec->marks[PRIORITY].count, "--vlan-priority", builds},
		{spec->payload.given, "--payload", builds},
		{options->traffic.seed, "--seed", ~RECEIVE},
		{options->traffic.checksums, "--checksums", ~RECEIVE},
		{options->traffic.bidir, "--bidir", ~RECEIVE},
		{spec->ipv6.on, "--ipv6", stamps},
		{options->traffic.spec_count, "a [stream]", stamps},
		{options->measure, "--measure", stamps},
		{options->replay.speed != 0, "--speed", REPLAY},
		{options->replay.loops, "--loop", REPLAY},
		{options->replay.ip_step, "--ip-step", REPLAY},
		{options->replay.pad, "--pad", REPLAY},
		{options->replay.segment, "--segment", REPLAY},
		{rfc2544->strict, "--strict", BENCHMARK},
		{rfc2544->repeat, "--repeat", BENCHMARK},
		{rfc2544->learn_wait != VN_NEVER, "--learn-wait", BENCHMARK},
		{rfc2544->settle != VN_NEVER, "--settle", BENCHMARK},
		{rfc2544->tests, "--tests", BENCHMARK},
		{rfc2544->resolution >= 0, "--resolution", BENCHMARK},
		{rfc2544->csv_path, "--csv", BENCHMARK},
		{rfc2544->html_path, "--html", BENCHMARK},
	};
	const enum mode mode = options->rx_only              ? RECEIVE
			       : options->replay.paths.count ? REPLAY
			       : rfc2544->on                 ? BENCHMARK
							     : GENERATE;

	for (size_t i = 0; i < RTE_DIM(uses); i++) {
		if (!uses[i].given || (uses[i].modes & mode))
			continue;

		const char *key = uses[i].name + strspn(uses[i].name, "-");

		if (mode == GENERATE)
			return vn_bad_option(key, "%s applies only to %s", uses[i].name,
					     uses[i].modes == REPLAY
						     ? "a replay: add --pcap FILE"
						     : "the benchmarks: add --rfc2544");
		return vn_bad_option(key, "%s has no effect with %s: drop one", uses[i].name,
				     mode == RECEIVE ? "--rx-only"
				     : mode == REPLAY
					     ? "--pcap, which changes only addresses and tags"
					     : "--rfc2544");
	}
	return 0;
}

static int
check_pairs(const struct options *options)
{
	const struct limits *limits = &options->limits;

	if (options->replay.speed != 0 && options->traffic.defaults.rate.unit)
		return vn_bad_option("speed rate",
				     "--speed and --rate both set the pace: drop one");
	if (!options->measure && (limits->max_loss >= 0 || limits->max_latency.nanoseconds))
		return vn_bad_option("max-loss max-latency", "%s needs stamps: add --measure",
				     limits->max_loss >= 0 ? "--max-loss" : "--max-latency");
	if (options->rx_only && !options->measure && limits->min_rate.unit)
		return vn_bad_option("min-rate",
				     "a receiver's --min-rate needs stamps: add --measure");
	if (options->replay.ip_step && options->replay.loops < 2)
		return vn_bad_option("ip-step",
				     "--ip-step moves addresses between loops: add --loop N");
	if (options->replay.paths.count && options->traffic.checksums == CHECKSUMS_HARDWARE)
		return vn_bad_option("checksums",
				     "a replay sets its own checksums: use --checksums software");
	if (options->gateways.address[0].given && options->traffic.defaults.fields[DST_MAC].given)
		return vn_bad_option("gateway dst-mac",
				     "--gateway and --dst-mac both set the destination: drop one");
	return 0;
}

static int
check_size_list(const struct stream_spec *spec)
{
	for (unsigned int i = 0; i < spec->sizes.count; i++)
		if (spec->sizes.item[i].imix)
			return spec_reject(spec, "size",
					   "only --rfc2544 takes imix in a list: give it alone");
	return 0;
}

static uint64_t
default_linger(const struct options *options)
{
	if (options->rfc2544.strict)
		return RFC_RESIDUAL_WAIT;
	return options->rx_only ? 3 * VN_SECOND : options->measure ? VN_SECOND : 200 * VN_MS;
}

int
options_validate(struct options *options, struct vn_settings *settings)
{
	int ret = check_modes(options);

	options->measure |= options->rfc2544.on;
	options->duration = settings->duration;
	if (!options->rx_only)
		settings->duration = 0;
	if (options->linger == 0)
		options->linger = default_linger(options);
	if (options->traffic.spec_count == 0)
		options->traffic.specs[options->traffic.spec_count++] = options->traffic.defaults;
	if (ret == 0)
		ret = check_pairs(options);
	options->rfc2544.trial_time = options->duration;
	options->rfc2544.linger = options->linger;
	options->rfc2544.limits = options->limits;
	options->rfc2544.dut = options->dut;
	if (ret == 0 && options->rfc2544.on)
		ret = rfc2544_validate(&options->rfc2544, &options->traffic);
	for (unsigned int i = 0; ret == 0 && i < options->traffic.spec_count; i++) {
		struct stream_spec *spec = &options->traffic.specs[i];

		ret = spec_complete(spec, &options->traffic.defaults, options->measure);
		if (ret == 0 && !options->rfc2544.on)
			ret = check_size_list(spec);
	}
	return ret;
}
