"""The styles of tool and step that the editor has controls for. See `style.py`."""
