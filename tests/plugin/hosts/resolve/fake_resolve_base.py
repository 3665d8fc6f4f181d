"""What all objects of the fake Resolve have in common. Their own workings start with `_`."""

import functools
import uuid


class Remote:
    """A remote object. As in Resolve, every attribute exists, and an unknown one is None."""

    def __init__(self, app):
        self._app, self._id = app, str(uuid.uuid4())

    def __init_subclass__(cls):
        for name, method in list(vars(cls).items()):
            if callable(method) and name[0].isupper():
                setattr(cls, name, _failing_silently(method))

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)

    def __getattribute__(self, name):
        lacking = name[0].isupper() and name in super().__getattribute__("_app")._lacks
        return None if lacking else super().__getattribute__(name)

    def __dir__(self):
        return [name for name in dir(type(self)) if name not in self._app._lacks]


def _failing_silently(method):
    """Behind a dialog every call fails. A test may also have single calls refused."""

    @functools.wraps(method)
    def call(self, *arguments):
        refused = self._app._dialog or method.__name__ in self._app._refuses
        return None if refused else method(self, *arguments)

    return call
