"""Code that runs inside a host, on the standard library of Python 3.9.

`mvoc install` copies it into the host under another name, so its imports are relative.
"""
