/* SPDX-License-Identifier: BSD-3-Clause */
#include "rate.h"

#include <ctype.h>
#include <string.h>

bool
vn_parse_rate(struct vn_value *value)
{
	static const char prefixes[] = "kmgt";
	struct vn_rate *rate = value->field;
	const char *unit = vn_scan_decimal(value->text, &rate->value), *prefix = NULL;

	if (unit) {
		unit += strspn(unit, " ");
		prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
	}
	if (prefix) {
		for (const char *step = prefixes; step <= prefix; step++)
			rate->value *= 1000;
		unit++;
	}

	if (unit && strcasecmp(unit, "pps") == 0) {
		rate->unit = VN_RATE_FRAMES;
		return (rate->value >= 0.001 && rate->value <= 1e10) ||
		       vn_reject(value, "use from 0.001pps to 10Gpps");
	}
	/* "MBps" would mean bytes, and guessing is an error of eight times. */
	if (unit && strcmp(unit, "Bps") != 0 &&
	    (strcasecmp(unit, "bps") == 0 || strcasecmp(unit, "bit/s") == 0)) {
		rate->unit = VN_RATE_BITS;
		return (rate->value >= 1 && rate->value <= 1e13) ||
		       vn_reject(value, "use from 1bps to 10Tbps");
	}
	if (unit && !prefix && strcmp(unit, "%") == 0) {
		rate->unit = VN_RATE_PERCENT;
		return (rate->value >= 1e-6 && rate->value <= 100) ||
		       vn_reject(value, "use from 0.000001%% to 100%%");
	}
	return vn_reject(value,
			 "use a number and a unit, such as 1000pps, 14.88Mpps, 2.5Gbps or 50%%");
}
