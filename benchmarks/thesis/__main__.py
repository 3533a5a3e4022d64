"""Draw the thesis's figures: python -m benchmarks.thesis [NAME ...]"""

import argparse
import importlib
import pkgutil
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent


def main():
    names = [module.name for module in pkgutil.iter_modules([str(HERE)]) if module.name != "__main__"]
    modules = {name: importlib.import_module(f"{__package__}.{name}") for name in names}
    figures = [name for name, module in modules.items() if hasattr(module, "draw")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.thesis", description="Draw the thesis's figures.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(figures)}; all by default")
    parser.add_argument("--out", type=Path, default=HERE.parents[1] / "docs" / "figures", help="the folder to write to")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(figures):
        parser.error(f"no figure is named {min(unknown)}; choose from {', '.join(figures)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or figures:
        path = arguments.out / f"{name}.png"
        print(f"\n{path}")
        figure = Figure(figsize=(10, 4), layout="constrained")
        modules[name].draw(figure)
        if figure.axes:  # one that lacks its corpus draws nothing
            figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main()
