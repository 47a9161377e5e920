"""Kernel fusion: `generate` draws inputs for Kernel Weaver's patterns, `patterns` keeps them with their
answers, and `tables` fills a report."""
