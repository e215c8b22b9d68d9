/* SPDX-License-Identifier: BSD-3-Clause */

/* What the benchmarks of RFC 2544, section 26, are asked to do. */
#ifndef PKTGEN_RFC2544_SETTINGS_H
#define PKTGEN_RFC2544_SETTINGS_H

#include "measure/report.h"
#include "traffic/streams.h"
#include "util/output.h"

enum rfc2544_test {
	TEST_THROUGHPUT = 1,
	TEST_LATENCY = 2,
	TEST_LOSS = 4,
	TEST_BACK_TO_BACK = 8,
};

struct rfc2544_settings {
	bool on;
	unsigned int tests;
	double resolution; /* per cent */
	char *csv_path, *html_path;

	/* From other options, by rfc2544_validate(). */
	uint64_t trial_time;
	struct limits limits;
	struct sizes sizes;
	struct vn_output csv, html;
};

bool rfc2544_parse_tests(struct vn_value *value);

/* "trial_time" and "limits" are as the user gave them. This gives the traffic its default sizes. */
int rfc2544_validate(struct rfc2544_settings *settings, struct traffic_options *traffic);

#endif
