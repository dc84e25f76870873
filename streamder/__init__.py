"""Score speaker diarization while it runs.

The public names are listed in __init__.pyi. Each loads on first use, so that scoring does not pay for websockets.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
