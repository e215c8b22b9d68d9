# SPDX-License-Identifier: BSD-3-Clause
"""The switches that vecnet is compared with."""
