/* SPDX-License-Identifier: BSD-3-Clause */
/* --max-loss, --max-latency and --min-rate. */
#ifndef PKTGEN_LIMIT_H
#define PKTGEN_LIMIT_H

#include "config/rate.h"
#include "measure/measure.h"
#include "port/port.h"

struct latency_limit {
	uint64_t nanoseconds; /* 0 for none */
	enum statistic statistic;
};

struct limits {
	double max_loss; /* per cent, or negative for no limit */
	struct latency_limit max_latency;
	struct vn_rate min_rate;
};

bool limits_parse_percent(struct vn_value *value);
bool limits_parse_latency(struct vn_value *value);

static inline bool
limits_any(const struct limits *limits)
{
	return limits->max_loss >= 0 || limits->max_latency.nanoseconds || limits->min_rate.unit;
}

/* Each enters the verdict, if its limit is set. They return 0, or what vn_missed() does. */
int limits_check_loss(const struct limits *limits, const char *subject, struct counts counts);
int limits_check_latency(const struct limits *limits, const char *subject,
			 const struct latency *latency);

/* Frames a second on this port, which take so many bits each on the wire. */
int limits_check_rate(const struct limits *limits, const char *subject, const struct vn_port *port,
		      double pps, double bits);

/* Such as "812 pps" and "14.88 Mpps". */
struct figure {
	char text[32];
};

struct figure figure_of(double value, const char *unit);

#endif
