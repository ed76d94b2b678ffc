"""Work for the server: one operation is a step, several steps are a graph, and either runs as a job."""
