# SPDX-License-Identifier: BSD-3-Clause
executable('cpu-distance', 'cpu_distance.c', dependencies: threads)
