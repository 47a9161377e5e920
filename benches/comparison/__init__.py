"""The parts of compare.py: `jobs` says what to run, `engines` runs it, and `tables` fills a `report`."""
