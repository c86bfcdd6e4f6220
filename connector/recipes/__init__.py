"""Recipes: files of definitions, with the questions to ask. They are in files/."""
