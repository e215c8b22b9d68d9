/* SPDX-License-Identifier: BSD-3-Clause */

/* The results as a table, as CSV and as JSON. */
#include <jansson.h>
#include <math.h>

#include "pktgen.h"

#define ROW "%6s %12s %9s %-10s %10s %10s %10s %13s %s"

const char *const limit_names[] = {
	[LIMIT_DEVICE] = "device",
	[LIMIT_PUSH_BACK] = "push-back",
	[LIMIT_GENERATOR] = "generator",
	[LIMIT_OFFERED] = "offered",
};

struct cell
result_cell(const struct size_result *result, enum column column)
{
	static const enum statistic statistics[] = {[COLUMN_MEAN] = LATENCY_MEAN,
						    [COLUMN_P99] = LATENCY_P99,
						    [COLUMN_MAX] = LATENCY_MAX};
	const unsigned int test = column >= COLUMN_BURST  ? TEST_BACK_TO_BACK
				  : column >= COLUMN_MEAN ? TEST_LATENCY
							  : TEST_THROUGHPUT;
	struct cell cell = {"-"};

	if (column == COLUMN_SIZE)
		sprintf(cell.text, "%u", result->size);
	else if (!(result->done & test) || (test == TEST_LATENCY && result->latency.samples == 0))
		return cell;
	else if (column == COLUMN_PPS)
		sprintf(cell.text, "%.0f", result->pps);
	else if (column == COLUMN_GBPS)
		sprintf(cell.text, "%.3f", wire_gbps(result->pps, result->size));
	else if (column == COLUMN_BURST)
		sprintf(cell.text, "%" PRIu64, result->burst);
	else if (test == TEST_LATENCY)
		sprintf(cell.text, "%.2f",
			(double)result->latency.value[statistics[column]] / VN_US);
	else
		sprintf(cell.text, "%s",
			limit_names[column == COLUMN_LIMIT ? result->limit : result->burst_limit]);
	return cell;
}

const char *const column_names[COLUMNS] = {"size",   "frames/s", "Gbit/s",       "limit", "mean us",
					   "p99 us", "max us",   "back-to-back", "limit"};

bool
rfc2544_generator_was_limit(const struct rfc2544 *rfc2544)
{
	for (const struct size_result *result = rfc2544->results;
	     result < rfc2544->results + rfc2544->size_count; result++)
		if (((result->done & TEST_THROUGHPUT) && result->limit == LIMIT_GENERATOR) ||
		    ((result->done & TEST_LOSS) && result->loss_limit == LIMIT_GENERATOR) ||
		    ((result->done & TEST_BACK_TO_BACK) && result->burst_limit == LIMIT_GENERATOR))
			return true;
	return false;
}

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
print_csv(const struct pktgen *pktgen, FILE *stream)
{
	const struct rfc2544 *rfc2544 = &pktgen->rfc2544;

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
rfc2544_describe(const struct pktgen *pktgen, json_t *root)
{
	const struct rfc2544 *rfc2544 = &pktgen->rfc2544;
	json_t *sizes = json_array();

	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		json_array_append_new(sizes, size_json(&rfc2544->results[i]));
	json_object_set_new(root, "rfc2544",
			    json_pack("{s:b, s:f, s:f, s:f, s:o}", "complete", rfc2544->complete,
				      "trial_seconds", (double)pktgen->duration / VN_SECOND,
				      "max_loss_percent", pktgen->measure.max_loss,
				      "resolution_percent", rfc2544->resolution, "sizes", sizes));
}

static int
write_file(const struct pktgen *pktgen, struct vn_output *output,
	   void (*print)(const struct pktgen *pktgen, FILE *stream))
{
	char *text = NULL;
	size_t len;
	FILE *stream = open_memstream(&text, &len);
	int ret;

	if (stream)
		print(pktgen, stream);
	ret = !stream || fclose(stream) != 0 ? vn_failure("out of memory") : vn_output_open(output);
	if (ret == 0 && vn_output_write(output, text, len) < len)
		ret = vn_failure("cannot write %s: %m", output->path);
	free(text);
	return ret < 0 ? ret : vn_output_close(output);
}

static int
judge(const struct pktgen *pktgen, const struct size_result *result)
{
	char who[32];

	snprintf(who, sizeof(who), "%u B", result->size);
	if ((result->done & TEST_THROUGHPUT) && result->pps == 0)
		return vn_missed(
			"%s: no rate was within --max-loss; does the device send frames back to one of these ports?",
			who);
	return result->done & TEST_LATENCY
		       ? measure_judge_latency(&pktgen->measure, who, &result->latency)
		       : 0;
}

int
rfc2544_conclude(struct pktgen *pktgen)
{
	struct rfc2544 *rfc2544 = &pktgen->rfc2544;
	int ret = 0;

	show_table(rfc2544);
	for (unsigned int i = 0; i < rfc2544->size_count; i++)
		if (judge(pktgen, &rfc2544->results[i]) < 0)
			ret = -ERANGE;
	if (!rfc2544->complete)
		ret = vn_failure(
			"the benchmarks were cut short; the results are those that were finished");
	if (rfc2544->csv_path && write_file(pktgen, &rfc2544->csv, print_csv) < 0)
		ret = -EIO;
	if (rfc2544->html_path && write_file(pktgen, &rfc2544->html, rfc2544_print_html) < 0)
		ret = -EIO;
	return ret;
}
