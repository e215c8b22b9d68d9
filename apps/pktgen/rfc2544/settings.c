/* SPDX-License-Identifier: BSD-3-Clause */
#include "settings.h"

#define DEFAULT_TRIAL (5 * VN_SECOND)

bool
rfc2544_parse_tests(struct vn_value *value)
{
	static const char *const names[] = {"throughput", "latency", "loss", "back-to-back"};
	unsigned int *tests = value->field;
	char copy[128], *rest = copy;

	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	for (*tests = 0; rest;) {
		const char *name = strsep(&rest, ",");
		size_t i = 0;

		while (i < RTE_DIM(names) && strcasecmp(name, names[i]) != 0)
			i++;
		if (i == RTE_DIM(names))
			return vn_reject(
				value,
				"use throughput, latency, loss or back-to-back, with commas between");
		*tests |= 1U << i;
	}
	/* Latency is measured at the throughput. */
	if (*tests & TEST_LATENCY)
		*tests |= TEST_THROUGHPUT;
	return true;
}

/* The smallest of the standard sizes grows to hold long headers. */
static int
choose_standard_sizes(struct traffic_options *traffic)
{
	static const uint32_t standard[] = {64, 128, 256, 512, 1024, 1280, 1518};
	struct sizes sizes = {.count = RTE_DIM(standard)};

	for (size_t i = 0; i < RTE_DIM(standard); i++)
		sizes.item[i] = sizes_fixed(standard[i]).item[0];
	for (unsigned int i = 0; i < traffic->spec_count; i++) {
		struct stream_spec spec = traffic->specs[i];

		if (spec_complete(&spec, &traffic->defaults, true) < 0)
			return -VN_INVALID;
		sizes.item[0].max = sizes.item[0].min =
			RTE_MAX(sizes.item[0].min, spec_min_size(&spec, true));
	}
	traffic->defaults.sizes = sizes;
	return 0;
}

static int
check_sizes(struct traffic_options *traffic)
{
	const struct sizes *sizes = &traffic->defaults.sizes;

	if (sizes->count == 0 && choose_standard_sizes(traffic) < 0)
		return -VN_INVALID;
	for (unsigned int i = 0; i < sizes->count; i++)
		if (sizes->shuffled || sizes->item[i].min != sizes->item[i].max)
			return vn_bad_option(
				"size",
				"--rfc2544 tries one size at a time: give --size a plain list, such as 64,1518");
	return 0;
}

int
rfc2544_validate(struct rfc2544_settings *settings, struct traffic_options *traffic)
{
	int ret;

	for (unsigned int i = 0; i < traffic->spec_count; i++)
		if (traffic->specs[i].name[0] &&
		    (traffic->specs[i].rate.unit || traffic->specs[i].sizes.count))
			return spec_reject(&traffic->specs[i], "rate size",
					   "--rfc2544 chooses rates and sizes: drop its own");
	if (settings->resolution >= 0 &&
	    (settings->resolution < 0.001 || settings->resolution > 50))
		return vn_bad_option("resolution", "--resolution %g: use 0.001 to 50",
				     settings->resolution);
	if (settings->resolution < 0)
		settings->resolution = 1;
	if (settings->tests == 0)
		settings->tests = TEST_THROUGHPUT | TEST_LATENCY | TEST_LOSS | TEST_BACK_TO_BACK;
	if (settings->limits.max_latency.nanoseconds && !(settings->tests & TEST_LATENCY))
		return vn_bad_option("max-latency",
				     "--max-latency needs the latency test: add it to --tests");
	if (settings->limits.max_loss >= 0 && !(settings->tests & TEST_THROUGHPUT))
		return vn_bad_option("max-loss",
				     "--max-loss needs the throughput test: add it to --tests");
	settings->limits.max_loss = RTE_MAX(settings->limits.max_loss, 0.0);
	if (settings->trial_time == 0)
		settings->trial_time = DEFAULT_TRIAL;
	ret = check_sizes(traffic);
	settings->sizes = traffic->defaults.sizes;
	if (ret == 0 && settings->csv_path)
		ret = vn_error_blame(vn_output_check(&settings->csv, "--csv", settings->csv_path),
				     NULL, "csv");
	if (ret == 0 && settings->html_path)
		ret = vn_error_blame(
			vn_output_check(&settings->html, "--html", settings->html_path), NULL,
			"html");
	return ret;
}
