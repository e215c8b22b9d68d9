# SPDX-License-Identifier: BSD-3-Clause
"""The performance gate's results, its judgement of them, and its reports."""
