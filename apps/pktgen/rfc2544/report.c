/* SPDX-License-Identifier: BSD-3-Clause */
#include "report.h"

#include <jansson.h>
#include <math.h>

#include "departures.h"
#include "verdict/markup.h"
#include "verdict/verdict.h"

#define ROW "%6s %12s %9s %-10s %10s %10s %10s %10s %13s %s"

static void
show_row(const char *const cells[COLUMNS])
{
	vn_log(ROW, cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7],
	       cells[8], cells[9]);
}

static void
show_table(const struct rfc2544 *rfc2544)
{
	const struct size_result *end = rfc2544->results + rfc2544->size_count;

	show_row(column_names);
	for (const struct size_result *result = rfc2544->results; result < end; result++) {
		struct cell cells[COLUMNS];
		const char *texts[COLUMNS];

		for (enum column column = 0; column < COLUMNS; column++) {
			cells[column] = result_cell(result, column);
			texts[column] = cells[column].text;
		}
		show_row(texts);
	}
	for (const struct size_result *result = rfc2544->results; result < end; result++) {
		char list[LOSS_STEPS * 32];

		for (unsigned int i = 0, len = 0; i < result->loss_count; i++)
			len += sprintf(list + len, ", %.4g%% at %u%%", result->loss[i].loss_percent,
				       result->loss[i].percent);
		if (result->done & TEST_LOSS)
			vn_log("%6s loss from %.0f frames/s (%s) down: %s",
			       result_cell(result, COLUMN_SIZE).text, result->loss[0].pps,
			       limit_names[result->loss_limit], list + 2);
	}
	if (rfc2544_generator_was_limit(rfc2544))
		vn_log("where the limit is 'generator', the device can do more: add --queues and --cpus");
}

static void
show_departures(const struct rfc2544 *rfc2544)
{
	json_t *departures = rfc2544_departures(rfc2544), *each;
	size_t index;

	vn_log("departures from RFC 2544, by section:");
	json_array_foreach (departures, index, each)
		vn_log("%6s %s", json_string_value(json_object_get(each, "section")),
		       json_string_value(json_object_get(each, "text")));
	json_decref(departures);
}

static void
print_csv_rows(const struct size_result *result, FILE *stream)
{
	const struct cell name = result_cell(result, COLUMN_SIZE);
	const char *size = name.text;

	if (result->done & TEST_THROUGHPUT)
		fprintf(stream, "throughput,%s,%.0f,pps,%.0f,%s\nthroughput,%s,%.0f,gbps,%.6f,%s\n",
			size, result->max_pps, result->pps, limit_names[result->limit], size,
			result->max_pps, wire_gbps(result), limit_names[result->limit]);
	for (unsigned int i = 0; result->latency.samples && i < STATISTICS; i++)
		fprintf(stream, "latency,%s,%.0f,%s_ns,%" PRIu64 ",\n", size, result->pps,
			statistic_names[i], result->latency.value[i]);
	if (result->tagged)
		fprintf(stream, "latency,%s,%.0f,tagged_ns,%" PRIu64 ",\n", size, result->pps,
			result->tagged);
	for (unsigned int i = 0; (result->done & TEST_LOSS) && i < result->loss_count; i++)
		fprintf(stream, "loss,%s,%.0f,loss_percent,%.9g,%s\n", size, result->loss[i].pps,
			result->loss[i].loss_percent,
			i == 0 ? limit_names[result->loss_limit] : "");
	if (result->done & TEST_BACK_TO_BACK)
		fprintf(stream, "back-to-back,%s,%.0f,frames,%" PRIu64 ",%s\n", size,
			result->max_pps, result->burst, limit_names[result->burst_limit]);
}

/* One figure to a line, which suits a spreadsheet's filters. */
static void
print_csv(const void *context, FILE *stream)
{
	const struct rfc2544 *rfc2544 = context;

	fputs("test,size,offered_pps,quantity,value,limit\n", stream);
	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		print_csv_rows(&rfc2544->results[i], stream);
}

/* llrint() rounds a half as printf() does, so that every format shows the same rate. */
static json_t *
size_json(const struct size_result *result)
{
	json_t *object = json_pack("{s:i, s:b, s:I}", "size", result->size, "imix", result->imix,
				   "offered_pps", llrint(result->max_pps));
	json_t *loss = json_array();

	if (result->done & TEST_THROUGHPUT)
		json_object_set_new(object, "throughput",
				    json_pack("{s:I, s:f, s:s}", "pps", llrint(result->pps), "gbps",
					      wire_gbps(result), "limit",
					      limit_names[result->limit]));
	if (result->done & TEST_LATENCY)
		json_object_update_new(
			object, json_pack("{s:o, s:o}", "latency_ns",
					  latency_json(&result->latency), "tagged_latency_ns",
					  result->tagged ? json_integer((json_int_t)result->tagged)
							 : json_null()));
	for (const struct loss_point *point = result->loss;
	     point < result->loss + result->loss_count; point++)
		json_array_append_new(loss, json_pack("{s:i, s:I, s:f}", "percent", point->percent,
						      "pps", llrint(point->pps), "loss_percent",
						      point->loss_percent));
	if (result->done & TEST_LOSS)
		json_object_update_new(object, json_pack("{s:O, s:s}", "loss", loss, "loss_limit",
							 limit_names[result->loss_limit]));
	json_decref(loss);
	if (result->done & TEST_BACK_TO_BACK)
		json_object_set_new(object, "back_to_back",
				    json_pack("{s:I, s:f, s:s}", "frames",
					      (json_int_t)result->burst, "deviation",
					      result->burst_deviation, "limit",
					      limit_names[result->burst_limit]));
	return object;
}

void
rfc2544_describe(const struct rfc2544 *rfc2544, json_t *root)
{
	json_t *sizes = json_array();

	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		json_array_append_new(sizes, size_json(&rfc2544->results[i]));
	json_object_set_new(root, "rfc2544",
			    json_pack("{s:b, s:b, s:f, s:f, s:f, s:o, s:o}", "complete",
				      rfc2544->complete, "strict", rfc2544->settings->strict,
				      "trial_seconds",
				      (double)rfc2544->settings->trial_time / VN_SECOND,
				      "max_loss_percent", rfc2544->settings->limits.max_loss,
				      "resolution_percent", rfc2544->settings->resolution, "sizes",
				      sizes, "departures", rfc2544_departures(rfc2544)));
}

static void
check_limits(const struct rfc2544 *rfc2544, const struct size_result *result)
{
	const struct limits *limits = &rfc2544->settings->limits;

	if (!(result->done & TEST_THROUGHPUT))
		return;
	if (result->pps == 0)
		verdict_check(
			result->name, "--max-loss", false, "no rate was within --max-loss; %s",
			result->any_returned
				? "some frames were lost however slowly they came: check the device's MTU and its filters"
				: "does the device send frames of this size back to one of these ports?");
	else
		verdict_check(result->name, "--max-loss", true,
			      "%s got through with a loss within %g%%",
			      figure_of(result->pps, "pps").text, limits->max_loss);
	limits_check_rate(limits, result->name, rfc2544->streams->stream[0].port, result->pps,
			  result->bits);
	if (result->done & TEST_LATENCY)
		limits_check_latency(limits, result->name, &result->latency);
}

int
rfc2544_conclude(const struct rfc2544 *rfc2544)
{
	int ret = 0;

	show_departures(rfc2544);
	show_table(rfc2544);
	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		check_limits(rfc2544, &rfc2544->results[i]);
	if (!rfc2544->complete)
		ret = verdict_note(vn_failure(
			"the benchmarks were cut short; the results are those that were finished"));
	ret = verdict_note(markup_write(rfc2544->settings->csv, print_csv, rfc2544)) ?: ret;
	ret = markup_write(rfc2544->settings->html, rfc2544_print_html, rfc2544) ?: ret;
	return ret ?: verdict_passed() ? 0 : -VN_MISSED;
}
