"""Write the boxes of OpenCV's selective search for COCO val, for `pick.py --selective-search`.

It needs opencv-contrib-python-headless, which clashes with the OpenCV of hierseg's extras, so run
it in an environment of its own: python benches/selective_search_peer.py BOXES.json
"""

import json
import sys
import time
from pathlib import Path

import cv2

from harness import DATA

if __name__ == "__main__":
    cv2.setNumThreads(1)
    boxes, start = {}, time.process_time()
    for path in sorted((DATA / "photos_coco/val/images").iterdir()):
        search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
        search.setBaseImage(cv2.imread(str(path)))
        search.switchToSelectiveSearchFast()
        boxes[path.stem] = [[y, x, y + h, x + w] for x, y, w, h in search.process()[:1000].tolist()]
    Path(sys.argv[1]).write_text(json.dumps(boxes))
    print(f"OpenCV {cv2.__version__}: {(time.process_time() - start) / len(boxes):.2f} s an image")
