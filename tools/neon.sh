#!/usr/bin/env bash
# Checks the NEON kernels on another processor. Needs g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
mkdir -p build
aarch64-linux-gnu-g++ -std=c++20 -O2 -static -Icore tools/kernel_check.cpp core/simd/*.cpp -o build/neon_check
qemu-aarch64 build/neon_check
