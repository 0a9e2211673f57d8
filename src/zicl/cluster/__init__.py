"""Spread a job over a Ray cluster. Ray itself is imported only on connecting."""
