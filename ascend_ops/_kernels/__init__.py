"""Users' own kernels: load_kernel() and load_project()."""
