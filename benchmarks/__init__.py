"""Timings against other implementations. See docs/performance.md."""
