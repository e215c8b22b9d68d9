/* SPDX-License-Identifier: BSD-3-Clause */

/* The trials, and what is concluded from them. */
#ifndef PKTGEN_SEARCH_H
#define PKTGEN_SEARCH_H

#include "results.h"
#include "trial.h"

/* The results have been begun. */
int rfc2544_run(struct tester *tester, struct rfc2544 *rfc2544);

#endif
