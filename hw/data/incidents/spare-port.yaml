# A port that nobody uses is disabled from the start
strike: link $PORT disabled
healthy: true
broken: true
cause: a port is unused
source: https://github.com/NVIDIA/NVSentinel/issues/1361
