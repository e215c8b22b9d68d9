# SPDX-License-Identifier: BSD-3-Clause
"""What every benchmark is built on: processes, interleaved samples, options and tables."""
