/* SPDX-License-Identifier: BSD-3-Clause */
#include "measurement.h"

#include <jansson.h>

#include "app/json.h"

static void
read_counters(const struct vn_group *group, uint64_t *values)
{
	const struct measure *measure = group->context;
	const struct counts counts = measure_counts(measure, ALL_STREAMS);
	const uint64_t found[] = {counts.sent, counts.received, counts.duplicated, counts.reordered,
				  measure_stray(measure)};

	memcpy(values, found, sizeof(found));
}

/* While frames are on their way, none can be called lost. */
void
measure_add_counters(struct vn_stats *stats, const struct measure *measure)
{
	static const char *const names[] = {"sent",      "received", "duplicated",
					    "reordered", "stray",    NULL};
	static struct vn_group group = {
		.section = "measure", .names = names, .read = read_counters};

	group.context = measure;
	vn_stats_add_group(stats, &group);
}

json_t *
latency_json(const struct latency *latency)
{
	json_t *object = json_pack("{s:I}", "samples", (json_int_t)latency->samples);

	for (unsigned int i = 0; i < STATISTICS; i++)
		json_object_set_new(object, statistic_names[i],
				    latency->samples ? json_integer((json_int_t)latency->value[i])
						     : json_null());
	return object;
}

static json_t *
add_results(json_t *object, const struct measure_report *report, unsigned int stream)
{
	const struct latency latency = measure_latency(report->measure, stream);
	const struct counts counts = measure_counts(report->measure, stream);
	const uint64_t gap = measure_longest_gap(report->measure, stream);

	json_object_update_new(
		object,
		json_pack("{s:I, s:I, s:I, s:I, s:I, s:f, s:o}", "sent", (json_int_t)counts.sent,
			  "received", (json_int_t)counts.received, "lost", (json_int_t)counts.lost,
			  "duplicated", (json_int_t)counts.duplicated, "reordered",
			  (json_int_t)counts.reordered, "loss_percent", loss_percent(counts),
			  "latency_ns", latency_json(&latency)));
	json_object_set_new(object, "longest_gap_ns",
			    gap ? json_integer((json_int_t)gap) : json_null());
	return object;
}

static const char *
given_name(const struct measure_report *report, unsigned int stream)
{
	return stream < report->stream_count ? report->streams[stream].name : "";
}

static bool
exists(const struct measure_report *report, unsigned int stream)
{
	if (report->measure->sent)
		return stream < report->stream_count;
	return given_name(report, stream)[0] != '\0' ||
	       measure_counts(report->measure, stream).received > 0;
}

static void
name_stream(const struct measure_report *report, unsigned int stream, char *name, size_t size)
{
	if (given_name(report, stream)[0] != '\0')
		snprintf(name, size, "%s", given_name(report, stream));
	else
		snprintf(name, size, "%u", stream);
}

void
measure_describe(const struct measure_report *report, json_t *root)
{
	json_t *object = add_results(json_object(), report, ALL_STREAMS), *streams = json_array();

	for (unsigned int id = 0; id < MAX_STREAMS; id++) {
		char name[MAX_STREAM_NAME];

		if (!exists(report, id))
			continue;
		name_stream(report, id, name, sizeof(name));
		json_array_append_new(
			streams,
			add_results(json_pack("{s:o, s:o*}", "name", vn_json_text(name), "port",
					      !report->measure->sent
						      ? NULL
						      : json_integer(report->streams[id].port)),
				    report, id));
	}
	json_object_set_new(object, "stray",
			    json_integer((json_int_t)measure_stray(report->measure)));
	json_object_set_new(object, "streams", streams);
	json_object_set_new(root, "measure", object);
}

static int
conclude(const struct measure_report *report, unsigned int stream, const char *who)
{
	const struct measure *measure = report->measure;
	const struct latency latency = measure_latency(measure, stream);
	const struct counts counts = measure_counts(report->measure, stream);
	const uint64_t gap = measure_longest_gap(measure, stream);
	char list[512] = ", no samples";
	int ret;

	vn_log("%s: sent %" PRIu64 ", received %" PRIu64 ", lost %" PRIu64
	       " (%.6g%%), duplicated %" PRIu64 ", reordered %" PRIu64,
	       who, counts.sent, counts.received, counts.lost, loss_percent(counts),
	       counts.duplicated, counts.reordered);
	for (int i = 0, len = 0; latency.samples && i < STATISTICS; i++)
		len += sprintf(list + len, ", %s %.3f", statistic_names[i],
			       (double)latency.value[i] / VN_US);
	vn_log("%s: latency in us: %s", who, list + 2);
	if (gap)
		vn_log("%s: longest gap %.3f ms", who, (double)gap / VN_MS);
	/* A small --count can leave a stream without a frame. A receiver cannot know that. */
	if (counts.sent == 0 && stream != ALL_STREAMS && report->measure->sent)
		return 0;
	ret = limits_check_latency(report->limits, who, &latency);
	return limits_check_loss(report->limits, who, counts) ?: ret;
}

int
measure_conclude(const struct measure_report *report)
{
	unsigned int streams = 0;
	int ret = 0;

	for (unsigned int id = 0; id < MAX_STREAMS; id++)
		streams += exists(report, id);
	for (unsigned int id = 0; streams > 1 && id < MAX_STREAMS; id++) {
		char name[MAX_STREAM_NAME], who[sizeof(name) + 32];

		if (!exists(report, id))
			continue;
		name_stream(report, id, name, sizeof(name));
		snprintf(who, sizeof(who),
			 report->names_ports ? "stream %s from port %u" : "stream %s", name,
			 report->names_ports ? report->streams[id].port : 0);
		if (conclude(report, id, who) < 0)
			ret = -VN_MISSED;
	}
	if (report->measure->sent && measure_last_arrival(report->measure) == 0)
		vn_log("no stamped frame came back; if another process receives them, see its report");
	if (conclude(report, ALL_STREAMS, "in all") < 0)
		ret = -VN_MISSED;
	return ret;
}
