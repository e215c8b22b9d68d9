/* SPDX-License-Identifier: BSD-3-Clause */
/* --junit: the verdict as CI servers read it. The run is one test case, and each limit another. */
#ifndef PKTGEN_JUNIT_H
#define PKTGEN_JUNIT_H

#include "util/output.h"

/* "dut" may be NULL. */
int junit_write(struct vn_output file, const char *dut, double seconds);

#endif
