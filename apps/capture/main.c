/* SPDX-License-Identifier: BSD-3-Clause */
#include <unistd.h>

#include "capture.h"

#define FIELD(name) offsetof(struct capture, name)

static struct capture capture;

/* clang-format off */
static const struct vn_option options[] = {
	{"write", 'w', "FILE", "the file to write; - is stdout",
	 vn_parse_text, FIELD(path), 0, 0},
	{"format", 0, "pcapng|pcap", "default: pcap for a name that ends in .pcap, else pcapng",
	 vn_parse_choice, FIELD(format), 0, 0},
	{"count", 'c', "N", "stop after writing this many frames",
	 vn_parse_number, FIELD(count), 1, INT64_MAX},
	{"snaplen", 's', "N", "keep this many bytes of each frame; 0 for all (default)",
	 vn_parse_number, FIELD(snap_length), 0, MAX_SNAP_LENGTH},
	{"filter", 0, "EXPRESSION", "a tcpdump expression; it may also follow the options",
	 vn_parse_filter, FIELD(filter), 0, 0},
	{0},
};
/* clang-format on */

static int
check(struct vn_runtime *rt __rte_unused)
{
	struct writer *writer = &capture.writer;
	const char *extension;
	int ret;

	if (!capture.path)
		return vn_bad_input("no output: add -w FILE, or -w /dev/null to count only");
	if (capture.snap_length == 0)
		capture.snap_length = MAX_SNAP_LENGTH;
	extension = strrchr(capture.path, '.');
	writer->format = capture.format;
	if (writer->format == FORMAT_BY_NAME)
		writer->format = extension && strcasecmp(extension, ".pcap") == 0 ? FORMAT_PCAP
										  : FORMAT_PCAPNG;
	ret = vn_output_check(&writer->output, "-w", capture.path);
	if (ret == 0 && isatty(writer->output.fd))
		return vn_bad_input(
			"-w '%s' is a terminal: name a file, or pipe into 'tshark -r -'",
			capture.path);
	return ret;
}

enum {
	SEEN,
	WRITTEN,
	FILTERED,
	DROPPED
};

static const char *const counter_names[] = {"seen", "written", "filtered", "dropped", NULL};

static void
read_counters(const struct vn_group *group __rte_unused, uint64_t *values)
{
	values[WRITTEN] = capture.writer.written;
	values[DROPPED] = capture.writer.dropped;
	for (unsigned int i = 0; i < RTE_DIM(capture.recorders); i++) {
		values[SEEN] += capture.recorders[i].seen;
		values[FILTERED] += capture.recorders[i].filtered;
		values[DROPPED] += capture.recorders[i].dropped;
	}
}

static int
plan(struct vn_runtime *rt)
{
	vn_group_add(rt, (struct vn_group){.section = "capture",
					   .names = counter_names,
					   .read = read_counters});
	return recorder_plan(rt, &capture);
}

static int
open_file(struct vn_runtime *rt)
{
	uint8_t header[(1 + VN_MAX_PORTS) * FORMAT_MAX_BLOCK], *end;
	enum format format = capture.writer.format;

	end = format_file_header(header, format, capture.snap_length);
	VN_FOREACH_PORT (port, rt)
		end = format_interface(end, format, port->name, capture.snap_length);
	capture.start_time = vn_clock(CLOCK_REALTIME);
	return writer_start(&capture.writer, rt, header, end - header);
}

/* Frames that reached the port while it was being captured, and never got to the filter. */
static uint64_t
lost_at(const struct vn_port *port)
{
	return vn_port_counter(port, VN_RX_MISSED) + vn_port_counter(port, VN_RX_ERRORS) +
	       vn_port_counter(port, VN_RX_OVERSIZE);
}

static int
close_file(struct vn_runtime *rt)
{
	uint8_t trailer[VN_MAX_PORTS * FORMAT_MAX_BLOCK], *end = trailer;

	VN_FOREACH_PORT (port, rt) {
		const struct interface_totals totals = {
			.start_time = capture.start_time,
			.end_time = vn_clock(CLOCK_REALTIME),
			.received = vn_port_counter(port, VN_RX_PACKETS) + lost_at(port),
			.dropped = lost_at(port),
		};

		end = format_totals(end, capture.writer.format, port - rt->ports, &totals);
	}
	return writer_finish(&capture.writer, trailer, end - trailer);
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.name = "capture",
		.summary = "Record frames to a pcapng or pcap file.",
		.options = options,
		.operand = "filter",
		.state = &capture,
		.receive_only = true,
		.check = check,
		.plan = plan,
		.open = open_file,
		.finish = close_file,
	};

	return vn_main(&app, argc, argv);
}
