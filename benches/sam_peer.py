"""SAM 2.1 (Hiera tiny) with the clicks and boxes of pick.py. It needs transformers.

The first click takes the best rated of three masks. Later ones feed the last mask back in.
"""

import argparse
import time

import torch
from torch.nn.functional import interpolate
from transformers import Sam2Model

from harness import print_table
from pick import CLICK_SETS, CLICKS, box_of, click_row, clicked, iou

NAME, SIDE = "facebook/sam2.1-hiera-tiny", 1024
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


class Session:
    def __init__(self, model, image):
        pixels = ((torch.tensor(image) / 255 - MEAN) / SPREAD).permute(2, 0, 1)[None]
        pixels = interpolate(pixels, (SIDE, SIDE), mode="bilinear", antialias=True)
        self.model, self.embeddings = model, model.get_image_embeddings(pixels)
        self.shape, self.last = image.shape[:2], None

    def clicks(self, inside, outside):
        return self._mask(
            input_points=self._points(inside + outside)[None, None],
            input_labels=torch.tensor([[[1] * len(inside) + [0] * len(outside)]]),
            input_masks=self.last,
            multimask_output=self.last is None,
        )

    def box(self, box):
        corners = self._points(box.reshape(2, 2).tolist())
        return self._mask(input_boxes=corners.reshape(1, 1, 4), multimask_output=False)

    def _points(self, pixels):
        return (torch.tensor(pixels) * SIDE / torch.tensor(self.shape)).flip(-1)

    def _mask(self, **prompt):
        result = self.model(image_embeddings=self.embeddings, **prompt)
        self.last = result.pred_masks[:, :, result.iou_scores.argmax()].clamp(-32, 32)
        return interpolate(self.last, self.shape, mode="bilinear")[0, 0].numpy() > 0


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(CLICK_SETS))
    model = Sam2Model.from_pretrained(NAME).eval()
    for name in parser.parse_args().parts:
        results, boxed, seconds = [], [], 0
        for _, image, (truth,) in CLICK_SETS[name]():
            start = time.process_time()
            session = Session(model, image)
            seconds += time.process_time() - start
            results.append(clicked(session.clicks, truth))
            boxed.append(iou(session.box(box_of(truth > 0)), truth))
        header = [name, *CLICKS, "Cost over 0.1", "Box", "ms a click"]
        print_table(header, [["SAM 2.1 tiny", *click_row(results, boxed)]])
        print(f"\nEncoding takes {seconds / len(results):.1f} s an image\n")


if __name__ == "__main__":
    main()
