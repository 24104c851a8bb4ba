"""Takes needless work out of importing, which is most of a short command's time."""

import atexit
import gc
import os
import sys
from importlib import import_module


def tune_for_imports() -> None:
    def at_first_collection(*_: object) -> None:
        gc.set_threshold(50_000)
        gc.callbacks.remove(at_first_collection)

    # Imports create some 200,000 objects that never become garbage, so the first collection waits for more.
    gc.set_threshold(400_000)
    gc.callbacks.append(at_first_collection)
    atexit.register(gc.freeze)
    # Or pydantic reads every installed package's entry points, to find plugins that would see our secrets.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def import_structlog_without_rich() -> None:
    """structlog imports rich if it can, for tracebacks that we never draw. That takes a tenth of a second."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            import_module("structlog")
        finally:
            del sys.modules["rich"]
