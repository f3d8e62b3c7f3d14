#!/bin/sh
# Installs PoCL, which runs OpenCL kernels on the CPU, a loader that takes layers, and Khronos's headers.
set -eu
"$(dirname "$0")/apt-install" pocl-opencl-icd ocl-icd-libopencl1 opencl-c-headers g++
