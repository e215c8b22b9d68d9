/* SPDX-License-Identifier: BSD-3-Clause */
#include "limit.h"

#include <math.h>

#include "verdict.h"

/* What pacing promises, so that --min-rate may equal --rate. */
#define RATE_TOLERANCE 0.001

bool
limits_parse_percent(struct vn_value *value)
{
	double *percent = value->field;
	const char *end = vn_scan_decimal(value->text, percent);

	if (end)
		end += strspn(end, " ");
	return (end && end[*end == '%'] == '\0' && *percent <= 100) ||
	       vn_reject(value, "use a percentage from 0 to 100, such as 0.01");
}

bool
limits_parse_latency(struct vn_value *value)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = {{"ns", 1}, {"us", 1e3}, {"\u00b5s", 1e3}, {"ms", 1e6}, {"s", 1e9}};
	struct latency_limit *limit = value->field;
	char copy[64], *rest = copy;
	const char *name, *unit;
	double number;

	vn_copy_without_spaces(copy, sizeof(copy), value->text);
	name = strchr(copy, ':') ? strsep(&rest, ":") : statistic_names[LATENCY_P99];
	*limit = (struct latency_limit){0};
	while (limit->statistic < STATISTICS &&
	       strcasecmp(name, statistic_names[limit->statistic]) != 0)
		limit->statistic++;
	unit = vn_scan_decimal(rest, &number);
	for (size_t i = 0; unit && i < RTE_DIM(units); i++)
		if (strcasecmp(unit, units[i].name) == 0 && number * units[i].nanoseconds <= 500e9)
			limit->nanoseconds = llround(number * units[i].nanoseconds);
	return (limit->nanoseconds > 0 && limit->statistic < STATISTICS) ||
	       vn_reject(value,
			 "use 1ns to 500s with its unit, such as 50us, perhaps after min:, mean:, "
			 "p50:, p90:, p99:, p999:, max: or jitter:");
}

struct figure
figure_of(double value, const char *unit)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T"};
	struct figure figure;
	size_t prefix = 0;

	for (; value >= 999.95 && prefix < RTE_DIM(prefixes) - 1; prefix++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.4g %s%s", value, prefixes[prefix], unit);
	return figure;
}

int
limits_check_loss(const struct limits *limits, const char *subject, struct counts counts)
{
	const bool met = loss_percent(counts) <= limits->max_loss;

	if (limits->max_loss < 0)
		return 0;
	if (counts.sent == 0)
		return verdict_check(subject, "--max-loss", false,
				     "nothing was measured; does the sender have --measure?");
	return verdict_check(subject, "--max-loss", met, "%.6g%% is %s %g%%", loss_percent(counts),
			     met ? "within" : "over", limits->max_loss);
}

int
limits_check_latency(const struct limits *limits, const char *subject,
		     const struct latency *latency)
{
	const struct latency_limit limit = limits->max_latency;
	const uint64_t found = latency->value[limit.statistic];

	if (limit.nanoseconds == 0)
		return 0;
	if (latency->samples == 0)
		return verdict_check(subject, "--max-latency", false, "there are no samples");
	return verdict_check(subject, "--max-latency", found <= limit.nanoseconds,
			     "%s is %.3f us, %s %.3f us", statistic_names[limit.statistic],
			     (double)found / VN_US, found <= limit.nanoseconds ? "within" : "over",
			     (double)limit.nanoseconds / VN_US);
}

int
limits_check_rate(const struct limits *limits, const char *subject, const struct vn_port *port,
		  double pps, double bits)
{
	const struct vn_rate limit = limits->min_rate;
	const char *unit = limit.unit == VN_RATE_FRAMES ? "pps" : "bit/s";
	const double found = limit.unit == VN_RATE_FRAMES ? pps : pps * bits;
	const double least = limit.value * (limit.unit == VN_RATE_PERCENT ? port->mbps * 1e4 : 1);
	const bool met = found >= least * (1 - RATE_TOLERANCE);

	if (!limit.unit)
		return 0;
	if (least == 0)
		return verdict_check(subject, "--min-rate", false, "the speed of %s is not known",
				     port->name);
	return verdict_check(subject, "--min-rate", met, "%s %s %s", figure_of(found, unit).text,
			     met ? "reaches" : "is under", figure_of(least, unit).text);
}
