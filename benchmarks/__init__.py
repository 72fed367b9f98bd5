"""Each workload is defined once, in `workloads`, and read by asv, pytest-benchmark and the race."""
