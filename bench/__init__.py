"""Rowtide beside its peers and floors. See docs/performance.md."""
