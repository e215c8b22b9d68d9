/* SPDX-License-Identifier: BSD-3-Clause */
#include "report.h"

#include <jansson.h>
#include <math.h>

#define ROW "%6s %12s %9s %-10s %10s %10s %10s %13s %s"

static void
show_row(const char *const cells[COLUMNS])
{
	vn_log(ROW, cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7],
	       cells[8]);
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
			vn_log("%6u loss from %.0f frames/s (%s) down: %s", result->size,
			       result->loss[0].pps, limit_names[result->loss_limit], list + 2);
	}
	if (rfc2544_generator_was_limit(rfc2544))
		vn_log("where the limit is 'generator', the device can do more: add --queues and --cpus");
}

/* One figure to a line, which suits a spreadsheet's filters. */
static void
print_csv(const struct rfc2544 *rfc2544, FILE *stream)
{
	fputs("test,size,offered_pps,quantity,value,limit\n", stream);
	for (const struct size_result *result = rfc2544->results;
	     result < rfc2544->results + rfc2544->size_count; result++) {
		const uint32_t size = result->size;

		if (result->done & TEST_THROUGHPUT)
			fprintf(stream,
				"throughput,%u,%.0f,pps,%.0f,%s\nthroughput,%u,%.0f,gbps,%.6f,%s\n",
				size, result->max_pps, result->pps, limit_names[result->limit],
				size, result->max_pps, wire_gbps(result->pps, size),
				limit_names[result->limit]);
		for (unsigned int i = 0; result->latency.samples && i < STATISTICS; i++)
			fprintf(stream, "latency,%u,%.0f,%s_ns,%" PRIu64 ",\n", size, result->pps,
				statistic_names[i], result->latency.value[i]);
		for (unsigned int i = 0; (result->done & TEST_LOSS) && i < result->loss_count; i++)
			fprintf(stream, "loss,%u,%.0f,loss_percent,%.9g,%s\n", size,
				result->loss[i].pps, result->loss[i].loss_percent,
				i == 0 ? limit_names[result->loss_limit] : "");
		if (result->done & TEST_BACK_TO_BACK)
			fprintf(stream, "back-to-back,%u,%.0f,frames,%" PRIu64 ",%s\n", size,
				result->max_pps, result->burst, limit_names[result->burst_limit]);
	}
}

/* llrint() rounds a half as printf() does, so that every format shows the same rate. */
static json_t *
size_json(const struct size_result *result)
{
	json_t *object = json_pack("{s:i, s:I}", "size", result->size, "offered_pps",
				   llrint(result->max_pps));
	json_t *loss = json_array();

	if (result->done & TEST_THROUGHPUT)
		json_object_set_new(object, "throughput",
				    json_pack("{s:I, s:f, s:s}", "pps", llrint(result->pps), "gbps",
					      wire_gbps(result->pps, result->size), "limit",
					      limit_names[result->limit]));
	if (result->done & TEST_LATENCY)
		json_object_set_new(object, "latency_ns", latency_json(&result->latency));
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
				    json_pack("{s:I, s:s}", "frames", (json_int_t)result->burst,
					      "limit", limit_names[result->burst_limit]));
	return object;
}

void
rfc2544_describe(const struct rfc2544 *rfc2544, json_t *root)
{
	json_t *sizes = json_array();

	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		json_array_append_new(sizes, size_json(&rfc2544->results[i]));
	json_object_set_new(
		root, "rfc2544",
		json_pack("{s:b, s:f, s:f, s:f, s:o}", "complete", rfc2544->complete,
			  "trial_seconds", (double)rfc2544->settings->trial_time / VN_SECOND,
			  "max_loss_percent", rfc2544->settings->limits.max_loss,
			  "resolution_percent", rfc2544->settings->resolution, "sizes", sizes));
}

static int
write_file(const struct rfc2544 *rfc2544, struct vn_output file,
	   void (*print)(const struct rfc2544 *rfc2544, FILE *stream))
{
	char *text = NULL;
	size_t len;
	FILE *stream = open_memstream(&text, &len);
	int ret;

	if (stream)
		print(rfc2544, stream);
	ret = !stream || fclose(stream) != 0 ? vn_failure("out of memory") : vn_output_open(&file);
	if (ret == 0 && vn_output_write(&file, text, len) < len)
		ret = vn_failure("cannot write %s: %m", file.path);
	free(text);
	return ret < 0 ? ret : vn_output_close(&file);
}

static int
check_limits(const struct rfc2544 *rfc2544, const struct size_result *result)
{
	char who[32];

	snprintf(who, sizeof(who), "%u B", result->size);
	if ((result->done & TEST_THROUGHPUT) && result->pps == 0)
		return vn_missed(
			"%s: no rate was within --max-loss; does the device send frames back to one of these ports?",
			who);
	return result->done & TEST_LATENCY
		       ? limits_check_latency(&rfc2544->settings->limits, who, &result->latency)
		       : 0;
}

int
rfc2544_conclude(const struct rfc2544 *rfc2544)
{
	int ret = 0;

	show_table(rfc2544);
	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		if (check_limits(rfc2544, &rfc2544->results[i]) < 0)
			ret = -VN_MISSED;
	if (!rfc2544->complete)
		ret = vn_failure(
			"the benchmarks were cut short; the results are those that were finished");
	if (rfc2544->settings->csv_path &&
	    write_file(rfc2544, rfc2544->settings->csv, print_csv) < 0)
		ret = -VN_FAILED;
	if (rfc2544->settings->html_path &&
	    write_file(rfc2544, rfc2544->settings->html, rfc2544_print_html) < 0)
		ret = -VN_FAILED;
	return ret;
}
