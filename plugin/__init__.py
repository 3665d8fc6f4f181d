"""The code that runs inside a host application, using only the standard library of Python 3.9.

`mvoc install` copies this package into the host under another name, so its imports are relative.
"""
