"""Cleaning the arguments that a model sends."""
