"""Runs from an empty cache of kernels: `generate` draws a long program, and `tables` fills a report."""
