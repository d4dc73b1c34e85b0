"""Mean-field two-layer networks: the theorems, derived beside their code.

The names in `__init__.pyi`, those in `infmf.curse.__all__` and the `infmf` command are the public
interface. Each name loads its module on first use, so that `import infmf` stays light.
"""

import sys

import lazy_loader

from infmf._moved import MovedModules

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
sys.meta_path.append(MovedModules())
