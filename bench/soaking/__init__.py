# SPDX-License-Identifier: BSD-3-Clause
"""The parts of soak.py: its two deployments, and the programs that they restart."""
