"""Files that are sent to the nodes, and run there alone: Python 3.8 and its standard library."""
