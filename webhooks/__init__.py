"""Thin Flask blueprints over the service layer."""
