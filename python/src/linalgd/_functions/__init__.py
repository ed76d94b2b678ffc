"""The functions that a client and a plan both have: NumPy's, SciPy's and the server's own operations."""
