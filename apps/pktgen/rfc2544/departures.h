/* SPDX-License-Identifier: BSD-3-Clause */
/* Each way in which a run was not what RFC 2544 asks for. */
#ifndef PKTGEN_DEPARTURES_H
#define PKTGEN_DEPARTURES_H

#include "results.h"

/* A new array of objects with "section" and "text", in the order of the RFC. */
struct json_t *rfc2544_departures(const struct rfc2544 *rfc2544);

#endif
