"""Loads the commands. Importing a module of these packages declares those that it holds."""

import importlib
import pkgutil

_PACKAGES = ("redis_commands", "operator_commands", "memory_commands")


def load() -> None:
    for name in _PACKAGES:
        package = importlib.import_module(f"atticd.server.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
