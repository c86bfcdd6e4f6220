"""Masking and encryption."""
