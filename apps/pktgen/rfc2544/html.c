/* SPDX-License-Identifier: BSD-3-Clause */

/* The results as one page that needs nothing else. */
#include <jansson.h>
#include <math.h>

#include <rte_version.h>

#include "chart.h"
#include "departures.h"
#include "report.h"
#include "verdict/markup.h"
#include "verdict/verdict.h"

#define SIZE_TITLE "frame size, bytes"

static const char start[] =
	"<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
	"<meta name=viewport content='width=device-width, initial-scale=1'>\n"
	"<title>RFC 2544 report</title>\n<style>\n"
	":root { color-scheme: light dark }\n"
	"body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }\n"
	"h2 { font-size: 1.1rem; margin: 1.6rem 0 .5rem }\n"
	".scroll { overflow-x: auto }\n"
	"table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #8885 }\n"
	"th[colspan] { text-align: center }\n"
	".note { padding: .6rem .9rem; border-left: 4px solid #e69f00; background: #e69f0022 }\n"
	".pass, .fail { padding: .6rem .9rem; border-left: 8px solid; font-size: 1.2rem }\n"
	".pass { border-color: #009e73; background: #009e7322 } .fail { border-color: #d55e00; background: #d55e0022 }\n"
	".charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 0 2rem }\n"
	"figure { margin: 0; max-width: 36rem } figcaption { text-align: center }\n"
	"figcaption span { white-space: nowrap; margin: 0 .3rem }\n"
	"text { font-size: 12px; fill: currentColor } .grid { stroke: #8885 }\n"
	"polyline { fill: none; stroke: currentColor; stroke-width: 2 } circle { fill: currentColor }\n"
	".dashed { stroke-dasharray: 5 4; stroke-width: 1.5 }\n"
	"dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem }\n"
	"dt { font-weight: 600 } dd { margin: 0; overflow-wrap: anywhere }\n"
	"</style>\n<h1>RFC 2544 report</h1>\n";

static const char key[] =
	"<h2>What set each limit</h2>\n<dl>"
	"<dt>device<dd>It lost frames above this."
	"<dt>push-back<dd>It lost none, but made the sender wait."
	"<dt>generator<dd>The tester could not send or receive any faster."
	"<dt>offered<dd>The highest rate or the longest burst that was offered got through."
	"</dl>\n";

/* One entry of a list, whose term is "prefix" and a member of the object. */
static void
print_entry(const char *prefix, const json_t *object, const char *term, const char *text,
	    FILE *stream)
{
	fputs("<dt>", stream);
	markup_print(prefix, stream);
	fputc(' ', stream);
	markup_print(json_string_value(json_object_get(object, term)), stream);
	fputs("<dd>", stream);
	markup_print(json_string_value(json_object_get(object, text)), stream);
	fputc('\n', stream);
}

static void
print_checks(bool met, FILE *stream)
{
	const json_t *check;
	size_t index;

	fputs("<dl>", stream);
	json_array_foreach (verdict_checks(), index, check)
		if (json_is_true(json_object_get(check, "met")) == met)
			print_entry(json_string_value(json_object_get(check, "subject")), check,
				    "limit", "detail", stream);
	fputs("</dl>\n", stream);
}

/* Quoted so that a shell would take it back. */
static void
print_word(const char *word, FILE *stream)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789%+,-./:=@_";
	const char *quote = word[0] != '\0' && word[strspn(word, plain)] == '\0' ? "" : "'";
	char *copy = strdup(word), *rest = copy;

	fputs(quote, stream);
	while (rest) {
		markup_print(strsep(&rest, "'"), stream);
		fputs(rest ? "'\\''" : quote, stream);
	}
	free(copy);
}

static void
print_verdict(const struct rfc2544 *rfc2544, FILE *stream)
{
	if (verdict_passed()) {
		fputs("<p class=pass><b>PASS</b>: every limit was met.</p>\n", stream);
	} else {
		fputs("<p class=fail><b>FAIL</b>: ", stream);
		markup_print(verdict_failure() ?: "a limit was missed", stream);
		fputs(".</p>\n", stream);
		print_checks(false, stream);
	}
	fputs("<dl><dt>Device under test<dd>", stream);
	markup_print(rfc2544->settings->dut ?: "not named", stream);
	fputs("\n<dt>Command<dd><code>", stream);
	for (char *const *word = rfc2544->argv; *word; word++) {
		print_word(*word, stream);
		fputs(word[1] ? " " : "</code></dl>\n", stream);
	}
}

static void
print_departures(const struct rfc2544 *rfc2544, FILE *stream)
{
	json_t *departures = rfc2544_departures(rfc2544), *each;
	size_t index;

	fputs("<h2>Departures from RFC 2544</h2>\n<dl>", stream);
	json_array_foreach (departures, index, each)
		print_entry("Section", each, "section", "text", stream);
	fputs("</dl>\n", stream);
	json_decref(departures);
}

static void
print_table(const struct rfc2544 *rfc2544, FILE *stream)
{
	fputs("<div class=scroll><table>\n<tr><th><th colspan=3>Throughput<th colspan=4>Latency"
	      "<th colspan=2>Burst\n<tr>",
	      stream);
	for (enum column column = 0; column < COLUMNS; column++)
		fprintf(stream, "<th>%s", column_names[column]);
	for (unsigned int i = 0; i < rfc2544->size_count; i++) {
		fputs("\n<tr>", stream);
		for (enum column column = 0; column < COLUMNS; column++)
			fprintf(stream, "<td>%s", result_cell(&rfc2544->results[i], column).text);
	}
	fputs("\n</table></div>\n", stream);
}

static struct chart
by_size(const struct rfc2544 *rfc2544, const char *title, const char *y_title)
{
	struct chart chart = {.title = title,
			      .x_title = SIZE_TITLE,
			      .y_title = y_title,
			      .x_count = rfc2544->size_count};

	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		snprintf(chart.x[i], sizeof(chart.x[i]), "%.7s",
			 result_cell(&rfc2544->results[i], COLUMN_SIZE).text);
	return chart;
}

static void
print_throughput(const struct rfc2544 *rfc2544, bool in_bits, FILE *stream)
{
	struct chart chart = by_size(rfc2544, in_bits ? "Throughput on the wire" : "Throughput",
				     in_bits ? "bits a second" : "frames a second");
	struct series *found = chart_add(&chart, "throughput"),
		      *offered = chart_add(&chart, "most offered");

	offered->dashed = true;
	for (unsigned int i = 0; i < rfc2544->size_count; i++) {
		const struct size_result *result = &rfc2544->results[i];
		const double scale = in_bits ? result->bits : 1;

		if (result->done & TEST_THROUGHPUT) {
			found->y[i] = result->pps * scale;
			offered->y[i] = result->max_pps * scale;
		}
	}
	chart_print(&chart, stream);
}

static void
print_latency(const struct rfc2544 *rfc2544, FILE *stream)
{
	static const enum statistic shown[] = {LATENCY_P50, LATENCY_P99, LATENCY_MIN};
	struct chart chart = by_size(rfc2544, "Latency at the throughput", "microseconds");

	for (size_t n = 0; n < RTE_DIM(shown); n++) {
		struct series *series = chart_add(&chart, statistic_names[shown[n]]);

		for (unsigned int i = 0; i < rfc2544->size_count; i++)
			if (rfc2544->results[i].latency.samples)
				series->y[i] =
					(double)rfc2544->results[i].latency.value[shown[n]] / VN_US;
	}
	chart_print(&chart, stream);
}

static void
print_loss(const struct rfc2544 *rfc2544, FILE *stream)
{
	struct chart chart = {.title = "Frame loss rate",
			      .x_title = "% of the top rate",
			      .y_title = "% lost",
			      .x_count = LOSS_STEPS};

	for (unsigned int i = 0; i < LOSS_STEPS; i++)
		snprintf(chart.x[i], sizeof(chart.x[i]), "%u", (i + 1) * 100 / LOSS_STEPS);
	for (unsigned int n = 0; n < rfc2544->size_count; n++) {
		const struct size_result *result = &rfc2544->results[n];
		struct series *series = chart_add(&chart, result->name);

		for (unsigned int i = 0; i < result->loss_count; i++)
			series->y[LOSS_STEPS - 1 - i] = result->loss[i].loss_percent;
	}
	chart_print(&chart, stream);
}

static void
print_bursts(const struct rfc2544 *rfc2544, FILE *stream)
{
	struct chart chart = by_size(rfc2544, "Back-to-back frames", "frames");
	struct series *series = chart_add(&chart, "longest burst without loss");

	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		if (rfc2544->results[i].done & TEST_BACK_TO_BACK)
			series->y[i] = (double)rfc2544->results[i].burst;
	chart_print(&chart, stream);
}

static void
print_method(const struct rfc2544 *rfc2544, FILE *stream)
{
	static const char *const protocols[] = {
		[PROTO_UDP] = "UDP", [PROTO_TCP] = "TCP", [PROTO_ICMP] = "ICMP"};
	const time_t now = time(NULL);
	char date[32];

	strftime(date, sizeof(date), "%F %R UTC", gmtime_r(&now, &(struct tm){0}));
	fprintf(stream, "<h2>Method</h2>\n<dl><dt>Tester<dd>vecnet-pktgen %s, %s, on %s\n",
		VECNET_VERSION, rte_version(), date);
	VN_FOREACH_PORT (port) {
		fprintf(stream, "<dt>Port %u<dd>", port->number);
		markup_print(port->name, stream);
	}
	for (const struct stream *each = rfc2544->streams->stream;
	     each < rfc2544->streams->stream + rfc2544->streams->count; each++) {
		fputs("\n<dt>Stream<dd>", stream);
		markup_print(each->spec.name, stream);
		fprintf(stream, "%s%s over IPv%d from port %u, flows: %" PRIu64,
			each->spec.name[0] ? ": " : "", protocols[each->spec.proto],
			each->spec.ipv6.on ? 6 : 4, each->port->number, each->flows);
	}
	fprintf(stream,
		"\n<dt>Trials<dd>%g s each. Up to %g%% may be lost, and searches end within %g%%.\n"
		"<dt>Figures<dd>For each sending port. Sizes count the FCS, and bit rates the preamble and gap too. "
		"Latency is timed in software, so it includes the tester's own queues. "
		"The tagged latency is the RFC's: the mean of one frame from the middle of each trial.</dl>\n",
		(double)rfc2544->settings->trial_time / VN_SECOND,
		rfc2544->settings->limits.max_loss, rfc2544->settings->resolution);
}

void
rfc2544_print_html(const void *context, FILE *stream)
{
	const struct rfc2544 *rfc2544 = context;

	fputs(start, stream);
	print_verdict(rfc2544, stream);
	if (rfc2544_generator_was_limit(rfc2544))
		fputs("<p class=note>Where the limit is the generator, the device can do more than is shown.</p>\n",
		      stream);
	print_table(rfc2544, stream);
	fputs("<div class=charts>\n", stream);
	if (rfc2544->settings->tests & TEST_THROUGHPUT) {
		print_throughput(rfc2544, false, stream);
		print_throughput(rfc2544, true, stream);
	}
	if (rfc2544->settings->tests & TEST_LATENCY)
		print_latency(rfc2544, stream);
	if (rfc2544->settings->tests & TEST_LOSS)
		print_loss(rfc2544, stream);
	if (rfc2544->settings->tests & TEST_BACK_TO_BACK)
		print_bursts(rfc2544, stream);
	fputs("</div>\n<h2>Limits that were met</h2>\n", stream);
	print_checks(true, stream);
	print_departures(rfc2544, stream);
	fputs(key, stream);
	print_method(rfc2544, stream);
	fputs("</html>\n", stream);
}
