"""Where events are kept. A provider reads and writes them, and knows no rule."""
