"""What runs in a Python component around the author's code.

`app` is imported while the component is built. What it leaves in memory is the start of
every call, and no file is there to import from afterwards.
"""
