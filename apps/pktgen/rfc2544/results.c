/* SPDX-License-Identifier: BSD-3-Clause */
#include "results.h"

#include <math.h>

#include "util/scale.h"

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
	const unsigned int test = column >= COLUMN_BURST    ? TEST_BACK_TO_BACK
				  : column >= COLUMN_TAGGED ? TEST_LATENCY
							    : TEST_THROUGHPUT;
	struct cell cell = {"-"};

	if (column == COLUMN_SIZE)
		sprintf(cell.text, "%.*s", (int)strcspn(result->name, " "), result->name);
	else if (!(result->done & test) || (test == TEST_LATENCY && result->latency.samples == 0) ||
		 (column == COLUMN_TAGGED && result->tagged == 0))
		return cell;
	else if (column == COLUMN_PPS)
		sprintf(cell.text, "%.0f", result->pps);
	else if (column == COLUMN_BITS)
		sprintf(cell.text, "%s", vn_scale(result->pps * result->bits).text);
	else if (column == COLUMN_TAGGED)
		sprintf(cell.text, "%.2f", (double)result->tagged / VN_US);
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

const char *const column_names[COLUMNS] = {"size",         "frames/s", "bit/s",  "limit",
					   "tagged us",    "mean us",  "p99 us", "max us",
					   "back-to-back", "limit"};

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

void
rfc2544_begin(struct rfc2544 *rfc2544, const struct rfc2544_settings *settings,
	      const struct streams *streams, char *const *argv)
{
	*rfc2544 = (struct rfc2544){.settings = settings,
				    .streams = streams,
				    .argv = argv,
				    .size_count = settings->sizes.count};
	for (unsigned int i = 0; i < rfc2544->size_count; i++) {
		const struct size_item *item = &settings->sizes.item[i];
		struct size_result *result = &rfc2544->results[i];

		result->imix = item->imix;
		result->sizes =
			item->imix ? sizes_imix(settings->least_size) : sizes_fixed(item->min);
		result->size = lround(sizes_mean(&result->sizes));
		result->bits = (sizes_mean(&result->sizes) - FCS) * 8 + (double)vn_wire_bits(0);
		if (item->imix)
			snprintf(result->name, sizeof(result->name), "imix");
		else
			snprintf(result->name, sizeof(result->name), "%u B", result->size);
	}
}
