"""Prints the folder of the package `lightpanda`, and runs none of it."""
from importlib.util import find_spec

print(find_spec("lightpanda").submodule_search_locations[0])
