/* SPDX-License-Identifier: BSD-3-Clause */
#include <jansson.h>
#include <unistd.h>

#include "app/command.h"
#include "app/json.h"
#include "capture.h"

#define FIELD(name) offsetof(struct capture, name)

static struct capture capture = {
	.buffer_mib = 64, .push_back = 5 * VN_SECOND, .interfaces.lock = PTHREAD_MUTEX_INITIALIZER};

/* clang-format off */
static const struct vn_option options[] = {
	{"write", 'w', "FILE", "the file to write; - is stdout (default: print summaries)",
	 vn_parse_text, FIELD(path), 0, 0},
	{"format", 0, "pcapng|pcap", "default: pcap for a name that ends in .pcap, else pcapng",
	 vn_parse_choice, FIELD(format), 0, 0},
	{"count", 'c', "N", "stop after writing this many frames",
	 vn_parse_number, FIELD(count), 1, INT64_MAX},
	{"snaplen", 's', "N", "keep this many bytes of each frame; 0 for all (default)",
	 vn_parse_number, FIELD(snap_length), 0, MAX_SNAP_LENGTH},
	{"file-size", 'C', "SIZE", "start a new file at this size: millions of bytes, or 64k, 100m, 2g",
	 rotation_parse_size, FIELD(rotation.size), 0, 0},
	{"file-seconds", 'G', "SECONDS", "start a new file this often; the name is then for strftime",
	 vn_parse_seconds, FIELD(rotation.period), 100 * VN_MS, 1000000000 * VN_SECOND},
	{"file-count", 'W', "N", "keep the last N files; with -G alone, stop after N",
	 vn_parse_number, FIELD(rotation.file_count), 1, MAX_FILE_COUNT},
	{"keep-extension", 0, NULL, "number files as out-00001.pcap, and not as out.pcap1",
	 vn_parse_bool, FIELD(rotation.keep_extension), 0, 0},
	{"post-rotate", 'z', "COMMAND", "run it on each finished file, such as gzip; no shell is used",
	 vn_parse_text, FIELD(finished.command), 0, 0},
	{"keep", 0, "MIB", "hold this much of the latest in memory, and write it on demand",
	 vn_parse_number, FIELD(keep_mib), 1, 1 << 20},
	{"trigger", 0, "EXPRESSION", "with --keep: write when a frame matches, as on 'vecnet-ctl dump'",
	 vn_parse_filter, FIELD(trigger), 0, 0},
	{"buffer", 0, "MIB", "memory for frames on their way out (default: 64)",
	 vn_parse_number, FIELD(buffer_mib), 4, 1 << 20},
	{"push-back", 0, "SECONDS", "make a vecring sender wait this long for a stuck file (default: 5)",
	 vn_parse_seconds, FIELD(push_back), 0, 3600 * VN_SECOND},
	{"link-header", 'e', NULL, "show the MACs and the type in each summary",
	 vn_parse_bool, FIELD(link_headers), 0, 0},
	{"numeric", 'n', NULL, "taken for tcpdump's sake: names are never looked up",
	 vn_parse_bool, FIELD(unused), 0, 0},
	{"packet-buffered", 'U', NULL, "likewise: frames always go out within 20 ms",
	 vn_parse_bool, FIELD(unused), 0, 0},
	{"filter", 0, "EXPRESSION", "a tcpdump expression; it may also follow the options",
	 vn_parse_filter, FIELD(filter), 0, 0},
	{0},
};
/* clang-format on */

static int
dump(const struct vn_request *request)
{
	const int ret = writer_dump(&capture);

	if (ret < 0)
		return ret;
	return vn_answer(request,
			 json_pack("{s:o, s:I}", "file", vn_json_text(capture.writer.dumped_to),
				   "frames", (json_int_t)capture.writer.dumped));
}

static const struct vn_command flight_commands[] = {{"dump", 0, 0, dump}, {0}};

static int
check_limits(struct rotation *rotation)
{
	const bool rotates = rotation->size || rotation->period;
	const uint64_t machine_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;

	if (!capture.path && (rotates || capture.keep_mib || capture.format))
		return vn_bad_option("file-size file-seconds keep format",
				     "-C, -G, --keep and --format are for files: add -w FILE");
	if (!capture.path && capture.finished.command)
		return vn_bad_option("post-rotate", "-z is for files: add -w FILE");
	if (rotation->keep_extension && !rotates && !capture.keep_mib)
		return vn_bad_option(
			"keep-extension",
			"--keep-extension numbers files, and there would be one: add -C, -G or --keep");
	if (capture.trigger && !capture.keep_mib)
		return vn_bad_option("trigger",
				     "--trigger is for the flight recorder: add --keep MIB");
	if (rotates && capture.keep_mib)
		return vn_bad_option("keep file-size file-seconds",
				     "--keep writes one file at each dump: drop -C and -G");
	if (rotation->file_count && !rotates && !capture.keep_mib)
		return vn_bad_option(
			"file-count",
			"-W counts files, and there would be one: add -C, -G or --keep");
	if (capture.buffer_mib + capture.keep_mib > machine_mib)
		return vn_bad_option("buffer keep",
				     "this machine has %" PRIu64
				     " MiB of memory: lower --buffer or --keep",
				     machine_mib);
	rotation->dated = rotation->period || capture.keep_mib;
	rotation->ring = rotation->file_count && (rotation->size || capture.keep_mib);
	return 0;
}

static int
validate(struct vn_runtime *rt)
{
	const char *extension = capture.path ? strrchr(capture.path, '.') : NULL;
	int ret = check_limits(&capture.rotation) ?: finished_check(&capture.finished);

	if (ret < 0)
		return ret;
	vn_port_policy.receive_only = true;
	if (capture.snap_length == 0)
		capture.snap_length = MAX_SNAP_LENGTH;
	if (capture.format == FORMAT_BY_NAME)
		capture.format = extension && strcasecmp(extension, ".pcap") == 0 ? FORMAT_PCAP
										  : FORMAT_PCAPNG;
	if (capture.keep_mib)
		rt->commands = flight_commands;
	if (capture.path)
		return vn_error_blame(files_check(&capture), NULL, "write");
	ret = vn_output_check(&capture.files.sink.output, "the summaries (for want of -w)", "-");
	/* The table of rates would be drawn over them. */
	if (ret == 0 && vn_log_screen(&(unsigned int){0}, &(unsigned int){0}))
		rt->settings.stats_period = 0;
	return ret;
}

enum {
	SEEN,
	WRITTEN,
	FILTERED,
	DROPPED,
	DISCARDED,
};

static const char *counter_names[] = {"seen", "written", "filtered", "dropped", "discarded", NULL};

static void
read_counters(const struct vn_group *group __rte_unused, uint64_t *values)
{
	values[WRITTEN] = capture.writer.written;
	values[DROPPED] = capture.writer.dropped;
	values[DISCARDED] = capture.writer.discarded;
	for (unsigned int i = 0; i < RTE_DIM(capture.recorders); i++) {
		values[SEEN] += capture.recorders[i].seen;
		values[FILTERED] += capture.recorders[i].filtered;
		values[DROPPED] += capture.recorders[i].dropped;
	}
}

static int
plan(struct vn_runtime *rt)
{
	static struct vn_group group = {
		.section = "capture", .names = counter_names, .read = read_counters};

	if (!capture.keep_mib)
		counter_names[DISCARDED] = NULL;
	vn_stats_add_group(&rt->stats, &group);
	return files_check_size(&capture) ?: recorder_plan(&capture, &rt->settings.main);
}

static int
start(struct vn_runtime *rt __rte_unused)
{
	return writer_start(&capture);
}

static int
finish(struct vn_runtime *rt __rte_unused)
{
	return writer_finish(&capture);
}

int
main(int argc, char **argv)
{
	static const struct vn_app app = {
		.schema =
			{.name = "capture",
			 .summary =
				 "Record frames to a pcapng or pcap file, or print a line for each.",
			 .options = options,
			 .operand = "filter"},
		.options = &capture,
		.burst = 64,
		.validate = validate,
		.plan = plan,
		.open = start,
		.finish = finish,
	};

	return vn_main(&app, argc, argv);
}
