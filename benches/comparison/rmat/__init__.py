"""R-MAT graphs: `generate` draws one, `reference` has SciPy answer for it, and `cache` keeps both."""
