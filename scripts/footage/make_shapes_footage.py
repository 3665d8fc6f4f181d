"""Write the demo shot for the `mini` model: a procedural scene that is not in its training set.

python -m scripts.footage.make_shapes_footage ui/demo_footage/shapes
"""

import sys
from pathlib import Path

from scripts.footage.shapes import Scene, write_exr

SEED = 10
FRAMES = 14


def main(folder: Path) -> None:
    scene = Scene(SEED, (256, 192))
    frames = [scene.frame(index) for index in range(FRAMES)]
    write_exr(folder / "plate.exr", frames[0].plate)
    write_exr(folder / "key.exr", frames[0].truth)
    for number, frame in enumerate(frames, 1001):
        (element,) = frame.elements
        write_exr(folder / f"shape/shape.{number}.exr", element)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
