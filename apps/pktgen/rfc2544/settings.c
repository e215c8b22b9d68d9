/* SPDX-License-Identifier: BSD-3-Clause */
#include "pktgen.h"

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
choose_standard_sizes(struct pktgen *pktgen)
{
	static const uint32_t standard[] = {64, 128, 256, 512, 1024, 1280, 1518};
	struct sizes sizes = {.count = RTE_DIM(standard)};

	for (size_t i = 0; i < RTE_DIM(standard); i++)
		sizes.item[i] = sizes_fixed(standard[i]).item[0];
	for (unsigned int i = 0; i < pktgen->spec_count; i++) {
		struct stream_spec spec = pktgen->specs[i];

		if (spec_complete(&spec, &pktgen->defaults, true) < 0)
			return -EINVAL;
		sizes.item[0].max = sizes.item[0].min =
			RTE_MAX(sizes.item[0].min, spec_min_size(&spec, true));
	}
	pktgen->defaults.sizes = sizes;
	return 0;
}

static int
check_sizes(struct pktgen *pktgen)
{
	const struct sizes *sizes = &pktgen->defaults.sizes;
	struct rfc2544 *rfc2544 = &pktgen->rfc2544;

	if (sizes->count == 0 && choose_standard_sizes(pktgen) < 0)
		return -EINVAL;
	for (unsigned int i = 0; i < sizes->count; i++) {
		if (sizes->shuffled || sizes->item[i].min != sizes->item[i].max)
			return vn_bad_input(
				"--rfc2544 tries one size at a time: give --size a plain list, such as 64,1518");
		rfc2544->results[rfc2544->size_count++].size = sizes->item[i].min;
	}
	return 0;
}

int
rfc2544_check(struct pktgen *pktgen)
{
	struct rfc2544 *rfc2544 = &pktgen->rfc2544;
	int ret;

	for (unsigned int i = 0; i < pktgen->spec_count; i++)
		if (pktgen->specs[i].name[0] &&
		    (pktgen->specs[i].rate.unit || pktgen->specs[i].sizes.count))
			return spec_reject(&pktgen->specs[i],
					   "--rfc2544 chooses rates and sizes: drop its own");
	if (rfc2544->resolution >= 0 && (rfc2544->resolution < 0.001 || rfc2544->resolution > 50))
		return vn_bad_input("--resolution %g: use 0.001 to 50", rfc2544->resolution);
	if (rfc2544->resolution < 0)
		rfc2544->resolution = 1;
	if (rfc2544->tests == 0)
		rfc2544->tests = TEST_THROUGHPUT | TEST_LATENCY | TEST_LOSS | TEST_BACK_TO_BACK;
	if (pktgen->measure.max_latency.nanoseconds && !(rfc2544->tests & TEST_LATENCY))
		return vn_bad_input("--max-latency needs the latency test: add it to --tests");
	if (pktgen->measure.max_loss >= 0 && !(rfc2544->tests & TEST_THROUGHPUT))
		return vn_bad_input("--max-loss needs the throughput test: add it to --tests");
	pktgen->measure.max_loss = RTE_MAX(pktgen->measure.max_loss, 0.0);
	if (pktgen->duration == 0)
		pktgen->duration = DEFAULT_TRIAL;
	ret = check_sizes(pktgen);
	if (ret == 0 && rfc2544->csv_path)
		ret = vn_output_check(&rfc2544->csv, "--csv", rfc2544->csv_path);
	if (ret == 0 && rfc2544->html_path)
		ret = vn_output_check(&rfc2544->html, "--html", rfc2544->html_path);
	return ret;
}
