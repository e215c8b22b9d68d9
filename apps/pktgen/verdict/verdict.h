/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whether the run passed: each limit that was checked, and any failure. The log, the exit status,
 * JSON, JUnit and the HTML report all tell it from here. For one thread at a time.
 */
#ifndef PKTGEN_VERDICT_H
#define PKTGEN_VERDICT_H

#include <stdbool.h>

struct json_t;

/* "subject" is such as "64 B", and "limit" an option. Returns 0, or what vn_missed() does. */
__attribute__((format(printf, 4, 5))) int verdict_check(const char *subject, const char *limit,
							bool met, const char *format, ...);

/* If "result" is this thread's error and no missed limit, the run has failed. Returns "result". */
int verdict_note(int result);

/* An array of objects with "subject", "limit", "met" and "detail". It stays ours. */
struct json_t *verdict_checks(void);

/* Why the run failed, or NULL. */
const char *verdict_failure(void);

bool verdict_passed(void);

#endif
