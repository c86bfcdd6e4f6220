"""Calendars: the rules for times, the providers that keep events, and booking without overlap."""
