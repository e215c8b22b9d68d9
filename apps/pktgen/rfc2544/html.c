/* SPDX-License-Identifier: BSD-3-Clause */

/* The results as one page that needs nothing else. */
#include <math.h>

#include <rte_version.h>

#include "chart.h"
#include "report.h"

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

static void
print_text(const char *text, FILE *stream)
{
	for (; *text != '\0'; text++) {
		if (strchr("<>&'\"", *text))
			fprintf(stream, "&#%d;", *text);
		else
			fputc(*text, stream);
	}
}

static void
print_table(const struct rfc2544 *rfc2544, FILE *stream)
{
	fputs("<div class=scroll><table>\n<tr><th><th colspan=3>Throughput<th colspan=3>Latency"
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
		chart.x[i] = rfc2544->results[i].size;
	return chart;
}

static void
print_throughput(const struct rfc2544 *rfc2544, bool in_bits, FILE *stream)
{
	struct chart chart = by_size(rfc2544, in_bits ? "Throughput on the wire" : "Throughput",
				     in_bits ? "Gbit/s" : "frames a second");
	struct series *found = chart_add(&chart, "throughput"),
		      *offered = chart_add(&chart, "most offered");

	offered->dashed = true;
	for (unsigned int i = 0; i < rfc2544->size_count; i++) {
		const struct size_result *result = &rfc2544->results[i];
		const double scale = in_bits ? wire_gbps(1, result->size) : 1;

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
		chart.x[i] = (i + 1) * 100 / LOSS_STEPS;
	for (unsigned int n = 0; n < rfc2544->size_count; n++) {
		const struct size_result *result = &rfc2544->results[n];
		struct series *series = chart_add(&chart, "");

		snprintf(series->name, sizeof(series->name), "%u B", result->size);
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
		print_text(port->name, stream);
	}
	for (const struct stream *each = rfc2544->streams->stream;
	     each < rfc2544->streams->stream + rfc2544->streams->count; each++) {
		fputs("\n<dt>Stream<dd>", stream);
		print_text(each->spec.name, stream);
		fprintf(stream, "%s%s over IPv%d from port %u, flows: %" PRIu64,
			each->spec.name[0] ? ": " : "", protocols[each->spec.proto],
			each->spec.ipv6.on ? 6 : 4, each->port->number, each->flows);
	}
	fprintf(stream,
		"\n<dt>Trials<dd>%g s each, where the RFC asks for 60. Up to %g%% may be lost, and searches end within %g%%.\n"
		"<dt>Figures<dd>For each sending port. Sizes count the FCS, and bit rates the preamble and gap too. "
		"Latency is timed in software, so it includes the tester's own queues.</dl>\n",
		(double)rfc2544->settings->trial_time / VN_SECOND,
		rfc2544->settings->limits.max_loss, rfc2544->settings->resolution);
}

void
rfc2544_print_html(const struct rfc2544 *rfc2544, FILE *stream)
{
	fputs(start, stream);
	if (!rfc2544->complete)
		fputs("<p class=note>The run was cut short, so some results are missing.</p>\n",
		      stream);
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
	fprintf(stream, "</div>\n%s", key);
	print_method(rfc2544, stream);
	fputs("</html>\n", stream);
}
