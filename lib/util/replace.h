/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_REPLACE_H
#define VN_REPLACE_H

#include <sys/types.h>

/*
 * Give a file new text, so that neither a reader nor a loss of power finds it half written. The
 * text first goes to PATH.SUFFIX, which no other writer may be using. Returns 0 or a negative
 * errno.
 */
int vn_replace_file(const char *path, const char *suffix, const char *text, mode_t mode);

#endif
