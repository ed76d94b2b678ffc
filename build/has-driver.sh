#!/bin/sh
# Succeeds on a machine with NVIDIA's driver.
[ -e /dev/nvidiactl ] || nvidia-smi -L >/dev/null 2>&1
