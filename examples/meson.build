# SPDX-License-Identifier: BSD-3-Clause
executable('vecring-echo', 'echo.c', dependencies: libvecring)
