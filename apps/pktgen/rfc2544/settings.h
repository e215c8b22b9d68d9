/* SPDX-License-Identifier: BSD-3-Clause */

/* What the benchmarks of RFC 2544, section 26, are asked to do. */
#ifndef PKTGEN_RFC2544_SETTINGS_H
#define PKTGEN_RFC2544_SETTINGS_H

#include "traffic/streams.h"
#include "util/output.h"
#include "verdict/measurement.h"

/* What the RFC asks for, in sections 23, 24 and 26 and in appendix C. */
#define RFC_LEARN_WAIT (2 * VN_SECOND)
#define RFC_RESIDUAL_WAIT (2 * VN_SECOND)
#define RFC_SETTLE (5 * VN_SECOND)
#define RFC_TRIAL (60 * VN_SECOND)
#define RFC_BURST (2 * VN_SECOND)
#define RFC_LATENCY_TRIALS 20
#define RFC_BURST_SEARCHES 50
#define RFC_SOURCE_PORT 0xc020
#define RFC_DESTINATION_PORT 7
#define RFC_TTL 10

#define STANDARD_SIZES 7

extern const uint32_t standard_sizes[STANDARD_SIZES];

enum rfc2544_test {
	TEST_THROUGHPUT = 1,
	TEST_LATENCY = 2,
	TEST_LOSS = 4,
	TEST_BACK_TO_BACK = 8,
};

struct rfc2544_settings {
	bool on, strict;
	unsigned int tests;
	double resolution; /* per cent */
	uint64_t repeat;
	uint64_t learn_wait, settle; /* VN_NEVER if not given */
	char *csv_path, *html_path;

	/* From other options, by rfc2544_validate(). */
	uint64_t trial_time, latency_time, linger;
	unsigned int latency_trials, burst_searches;
	const char *dut;
	uint32_t least_size; /* that all streams can have */
	struct limits limits;
	struct sizes sizes;
	struct vn_output csv, html;
};

bool rfc2544_parse_tests(struct vn_value *value);

/* "trial_time" and "limits" are as the user gave them. This gives the traffic its defaults. */
int rfc2544_validate(struct rfc2544_settings *settings, struct traffic_options *traffic);

#endif
