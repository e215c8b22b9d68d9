# SPDX-License-Identifier: BSD-3-Clause
"""The parts of link.py: the link's scenarios, their two ends, and what each end costs."""
