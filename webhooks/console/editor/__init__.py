"""The tool editor: a definition as the controls of a form, and back again."""
