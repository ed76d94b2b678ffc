"""Arrays whose elements are on the server, with their operators: a handle, and a value in a plan."""
