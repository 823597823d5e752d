# A port is disabled, as one that was never provisioned
strike:
  - link $PORT disabled
end:
  - link $PORT up
broken: true
cause: a link is down
source: https://github.com/NVIDIA/NVSentinel/issues/1361
