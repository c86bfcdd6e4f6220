"""The benchmark's background tool."""

from bench.programs.job import work
from connector import tool


@tool(wait_for_response=False)
def background(order_id: str) -> str:
    """Ship an order, which takes 200 ms."""
    return work(order_id)
