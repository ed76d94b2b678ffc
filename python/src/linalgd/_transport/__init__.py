"""Requests and bytes: HTTP connections, retries, interrupts, and arrays as they are sent."""
