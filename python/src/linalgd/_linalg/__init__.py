"""Linear algebra that is composed of the server's operations. Each function takes handles, and gives handles.

A client's and a plan's functions, the array API namespace and NumPy's dispatch all use these.
"""
