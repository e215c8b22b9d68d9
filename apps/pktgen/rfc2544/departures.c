/* SPDX-License-Identifier: BSD-3-Clause */
#include "departures.h"

#include <jansson.h>
#include <stdarg.h>

#include "neighbour/learning.h"

#define NETWORKS 256 /* that section 12 spreads the destinations over */

static __attribute__((format(printf, 4, 5))) void
add_if(json_t *list, bool departs, const char *section, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (departs)
		json_array_append_new(list, json_pack("{s:s, s:o}", "section", section, "text",
						      json_vsprintf(format, arguments)));
	va_end(arguments);
}

static double
seconds(uint64_t time)
{
	return (double)time / VN_SECOND;
}

static bool
is_appendix_frame(const struct stream_spec *spec)
{
	const struct payload_spec increment = payload_increment();

	return spec->proto == PROTO_UDP &&
	       field_low(&spec->fields[DST_PORT]) == RFC_DESTINATION_PORT &&
	       field_low(&spec->fields[SRC_PORT]) == RFC_SOURCE_PORT &&
	       spec->marks[TTL].count == 1 && spec->marks[TTL].value[0] == RFC_TTL &&
	       spec->payload.len == increment.len &&
	       memcmp(spec->payload.pattern, increment.pattern, increment.len) == 0;
}

static void
add_sizes(json_t *list, const struct rfc2544 *rfc2544)
{
	char missing[64] = "";
	size_t len = 0;

	for (size_t n = 0; n < STANDARD_SIZES; n++) {
		bool tried = false;

		for (unsigned int i = 0; i < rfc2544->size_count; i++)
			tried |= !rfc2544->results[i].imix &&
				 rfc2544->results[i].size == standard_sizes[n];
		if (!tried)
			len += sprintf(missing + len, ", %u", standard_sizes[n]);
	}
	add_if(list, len > 0, "9.1", "these frame sizes were not tried: %s", missing + 2);
}

static void
add_traffic(json_t *list, const struct rfc2544 *rfc2544)
{
	const struct streams *streams = rfc2544->streams;
	bool other_frames = false, spread = false, both_ways = false, unpaced = false;

	for (const struct stream *stream = streams->stream;
	     stream < streams->stream + streams->count; stream++) {
		other_frames |= !is_appendix_frame(&stream->spec);
		spread |= stream->spec.fields[DST_IP].count > (NETWORKS - 1) * 256;
		both_ways |= stream->port != streams->stream[0].port;
	}
	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		unpaced |= rfc2544->results[i].done && !rfc2544->results[i].at_line_rate;
	add_if(list, !rfc2544->settings->dut, "7",
	       "the device and its set-up are not named; give --dut");
	add_if(list, other_frames, "8",
	       "the frames were not the UDP echo requests of appendix C; --strict sends those");
	add_sizes(list, rfc2544);
	add_if(list, true, "11",
	       "the tests were not repeated with broadcasts, management queries, routing updates "
	       "or filters");
	add_if(list, true, "12", "%s",
	       spread ? "a single pair of addresses was not tried as well as many networks"
		      : "destinations in 256 networks were not tried; that takes a second run, with "
			"--dst-ip random");
	add_if(list, !both_ways, "14", "the traffic went one way; --bidir sends both ways");
	add_if(list, unpaced, "20", "the most that was offered was not a medium's line rate");
	add_if(list, rfc2544_generator_was_limit(rfc2544), "20",
	       "the tester could not reach the rate that it was to offer");
	add_if(list, true, "21", "the tests were not repeated with bursty traffic");
}

static void
add_trials(json_t *list, const struct rfc2544 *rfc2544)
{
	const struct rfc2544_settings *settings = rfc2544->settings;
	const char *obstacle = NULL;

	for (unsigned int id = 0; id < rfc2544->streams->count; id++)
		obstacle = obstacle ?: learning_obstacle(&rfc2544->streams->stream[id]);
	add_if(list, obstacle, "23", "%s", obstacle);
	add_if(list, settings->learn_wait < RFC_LEARN_WAIT, "23",
	       "a trial began %g s after its learning frames, not 2 s",
	       seconds(settings->learn_wait));
	add_if(list, !settings->strict, "23",
	       "a trial ended once its frames had come, or after %g s of silence, not after 2 s",
	       seconds(settings->linger));
	add_if(list, settings->strict && settings->linger != RFC_RESIDUAL_WAIT, "23",
	       "late frames were awaited for %g s, not 2 s", seconds(settings->linger));
	add_if(list, settings->settle < RFC_SETTLE, "23",
	       "the device had %g s to settle between trials, not 5 s", seconds(settings->settle));
	add_if(list, settings->trial_time < RFC_TRIAL, "24", "trials lasted %g s, not 60 s",
	       seconds(settings->trial_time));
}

static void
add_tests(json_t *list, const struct rfc2544_settings *settings)
{
	const bool latency = settings->tests & TEST_LATENCY,
		   bursts = settings->tests & TEST_BACK_TO_BACK;

	add_if(list, !(settings->tests & TEST_THROUGHPUT), "26.1", "throughput was not tested");
	add_if(list, settings->limits.max_loss > 0, "26.1",
	       "the throughput may lose %g%% of the frames, where none may be lost",
	       settings->limits.max_loss);
	add_if(list, !latency, "26.2", "latency was not tested");
	add_if(list, latency && settings->latency_time < 2 * RFC_TRIAL, "26.2",
	       "latency trials lasted %g s, not 120 s", seconds(settings->latency_time));
	add_if(list, latency && settings->latency_trials < RFC_LATENCY_TRIALS, "26.2",
	       "the number of latency trials was %u, not 20", settings->latency_trials);
	add_if(list, latency, "26.2",
	       "frames were timed in software, not at the ports as RFC 1242 defines latency");
	add_if(list, !(settings->tests & TEST_LOSS), "26.3", "the frame loss rate was not tested");
	add_if(list, !bursts, "26.4", "back-to-back frames were not tested");
	add_if(list, bursts && settings->trial_time < RFC_BURST, "26.4",
	       "bursts lasted at most %g s, not 2 s", seconds(settings->trial_time));
	add_if(list, bursts && settings->burst_searches < RFC_BURST_SEARCHES, "26.4",
	       "the number of back-to-back searches was %u, not 50", settings->burst_searches);
	add_if(list, true, "26.5", "recovery from overload was not tested");
	add_if(list, true, "26.6",
	       "recovery from a reset was not tested; --measure times one, as the longest gap");
}

json_t *
rfc2544_departures(const struct rfc2544 *rfc2544)
{
	json_t *list = json_array();

	add_traffic(list, rfc2544);
	add_trials(list, rfc2544);
	add_tests(list, rfc2544->settings);
	return list;
}
