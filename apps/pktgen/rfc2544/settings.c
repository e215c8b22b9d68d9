/* SPDX-License-Identifier: BSD-3-Clause */
#include "settings.h"

#include "packet/bytes.h"

#define QUICK_TRIAL (5 * VN_SECOND)
#define QUICK_LEARN_WAIT (50 * VN_MS)

const uint32_t standard_sizes[STANDARD_SIZES] = {64, 128, 256, 512, 1024, 1280, 1518};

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

static int
find_least_size(struct rfc2544_settings *settings, const struct traffic_options *traffic)
{
	for (unsigned int i = 0; i < traffic->spec_count; i++) {
		struct stream_spec spec = traffic->specs[i];

		if (spec_complete(&spec, &traffic->defaults, true) < 0)
			return -VN_INVALID;
		settings->least_size = RTE_MAX(settings->least_size, spec_min_size(&spec, true));
	}
	return 0;
}

/* The smallest of the standard sizes grows to hold long headers. */
static int
choose_sizes(struct rfc2544_settings *settings, struct traffic_options *traffic)
{
	struct sizes *sizes = &traffic->defaults.sizes;

	if (find_least_size(settings, traffic) < 0)
		return -VN_INVALID;
	if (sizes->imix)
		*sizes = (struct sizes){.count = 1, .item = {sizes_imix_item()}};
	if (sizes->count == 0)
		for (; sizes->count < STANDARD_SIZES; sizes->count++)
			sizes->item[sizes->count] =
				sizes_fixed(
					RTE_MAX(standard_sizes[sizes->count], settings->least_size))
					.item[0];
	for (const struct size_item *item = sizes->item; item < sizes->item + sizes->count; item++)
		if (sizes->shuffled || (item->min != item->max && !item->imix))
			return vn_bad_option("size",
					     "--rfc2544 tries one size at a time: give --size a "
					     "plain list, such as 64,1518,imix");
	settings->sizes = *sizes;
	return 0;
}

/* The UDP echo request of appendix C, where the user has not said otherwise. */
static void
choose_strict_frame(struct stream_spec *defaults)
{
	for (enum field_id id = SRC_PORT; id <= DST_PORT; id++) {
		struct field *port = &defaults->fields[id];

		if (port->given)
			continue;
		*port = (struct field){.size = 2, .count = 1};
		vn_put16(port->first, id == SRC_PORT ? RFC_SOURCE_PORT : RFC_DESTINATION_PORT);
	}
	if (!defaults->marks[TTL].count)
		defaults->marks[TTL] = mark_fixed(RFC_TTL);
	if (!defaults->payload.given)
		defaults->payload = payload_increment();
}

static void
choose_times(struct rfc2544_settings *settings)
{
	const bool strict = settings->strict;

	if (settings->trial_time == 0)
		settings->trial_time = strict ? RFC_TRIAL : QUICK_TRIAL;
	if (settings->learn_wait == VN_NEVER)
		settings->learn_wait = strict ? RFC_LEARN_WAIT : QUICK_LEARN_WAIT;
	if (settings->settle == VN_NEVER)
		settings->settle = strict ? RFC_SETTLE : 0;
	settings->latency_time = settings->trial_time * (strict ? 2 : 1);
	settings->latency_trials = settings->repeat ?: strict ? RFC_LATENCY_TRIALS : 1;
	settings->burst_searches = settings->repeat ?: strict ? RFC_BURST_SEARCHES : 1;
}

static int
check_tests(const struct rfc2544_settings *settings)
{
	const struct limits *limits = &settings->limits;

	if (limits->max_latency.nanoseconds && !(settings->tests & TEST_LATENCY))
		return vn_bad_option("max-latency",
				     "--max-latency needs the latency test: add it to --tests");
	if ((limits->max_loss >= 0 || limits->min_rate.unit) &&
	    !(settings->tests & TEST_THROUGHPUT))
		return vn_bad_option("max-loss min-rate",
				     "%s needs the throughput test: add it to --tests",
				     limits->max_loss >= 0 ? "--max-loss" : "--min-rate");
	if (settings->repeat && !(settings->tests & (TEST_LATENCY | TEST_BACK_TO_BACK)))
		return vn_bad_option("repeat",
				     "--repeat is for the latency and back-to-back tests: "
				     "add one to --tests");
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
	if (check_tests(settings) < 0)
		return -VN_INVALID;
	settings->limits.max_loss = RTE_MAX(settings->limits.max_loss, 0.0);
	choose_times(settings);
	if (settings->strict)
		choose_strict_frame(&traffic->defaults);
	ret = choose_sizes(settings, traffic);
	if (ret == 0 && settings->csv_path)
		ret = vn_error_blame(vn_output_check(&settings->csv, "--csv", settings->csv_path),
				     NULL, "csv");
	if (ret == 0 && settings->html_path)
		ret = vn_error_blame(
			vn_output_check(&settings->html, "--html", settings->html_path), NULL,
			"html");
	return ret;
}
