"""One parser per format. Each returns None for input in another format.

A format whose entries repeat or continue one another has a `Reader`, which remembers one transcript's earlier entries.
"""
