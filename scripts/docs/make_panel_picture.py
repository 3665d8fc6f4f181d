"""Take the manual's screenshot of the panel, on the folder that `mvoc demo` leaves.

xvfb-run -s "-screen 0 2560x1440x24" python -m scripts.docs.make_panel_picture mvoc-demo docs/images
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mvoc.bridge.base.errors import LayerId
from scripts.benchmarks.speed.panel import open_window, wait


def main(demo: Path, images: Path) -> None:
    os.environ["QT_SCALE_FACTOR"] = "1.5"
    with TemporaryDirectory() as scratch, open_window(Path(scratch), (1280, 720)) as window:
        session, viewer = window.session, window.session.viewer
        session.open(demo / "terrace/terrace.otio")
        wait(window, lambda: session.look is not None)
        session.select(LayerId("element", "robot"))
        viewer.go_to(1012)
        viewer.toggle_comparison("wipe")
        window.viewer_pane.canvas.wipe_share = 0.66
        wait(window, lambda: session.is_idle and len(viewer.loader.cached_frames()) > 8)
        window.refresh()
        window.grab().save(str(images / "panel.jpg"), quality=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
