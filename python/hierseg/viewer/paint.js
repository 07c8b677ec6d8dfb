// Draws levels. Colours are whole pixels of an ImageData: red in the lowest byte.

const rgb = (red, green, blue, alpha = 255) => (alpha << 24) | (blue << 16) | (green << 8) | red;
const GREY = rgb(128, 128, 128);

class Painter {
  // Shows every `step`-th row and column of the leaves.
  constructor(view, marks, { height, width, step }, leaves) {
    this.height = view.height = marks.height = Math.ceil(height / step);
    this.width = view.width = marks.width = Math.ceil(width / step);
    this.leaves = new Int32Array(this.height * this.width).map((_, i) =>
      leaves[step * (Math.floor(i / this.width) * width + i % this.width)]);
    [this.view, this.marks] = [view.getContext("2d"), marks.getContext("2d")];
    this.frame = this.view.createImageData(this.width, this.height);
    this.pixels = new Int32Array(this.frame.data.buffer);
    this.step = step;
  }

  async load(src) {
    const image = new Image();
    await new Promise((onload) => Object.assign(image, { onload, src }));
    this.view.drawImage(image, 0, 0);
    this.stored = this.view.getImageData(0, 0, this.width, this.height).data;
    this.setContrast(0, 255);
  }

  setContrast(black, white) {
    const gain = 255 / Math.max(white - black, 1);
    const bytes = this.stored.slice();
    for (let i = 0; i < bytes.length; i++) if (i % 4 !== 3) bytes[i] = gain * (bytes[i] - black);
    this.photo = new Int32Array(bytes.buffer);
  }

  // Outlines are `reach` pixels thick, and 0 leaves them out.
  draw(level, isFilled, reach) {
    const { photo, pixels, leaves } = this;
    const { labels } = level;
    if (photo) pixels.set(photo);
    if (!photo || isFilled) {
      const colors = photo ? this.#meanColors(level) : distinctColors(level);
      for (let i = 0; i < pixels.length; i++) {
        const label = labels[leaves[i]];
        if (label || !photo) pixels[i] = colors[label];
      }
    }
    if (reach) this.#outline(labels, reach, photo ? rgb(255, 255, 0) : rgb(0, 0, 0));
    this.view.putImageData(this.frame, 0, 0);
  }

  // Tints regions, each given as its label, box and colour.
  mark({ labels }, regions) {
    this.marks.clearRect(0, 0, this.width, this.height);
    if (!regions.length) return;
    const [top, left, bottom, right] = [least, least, greatest, greatest].map((extreme, side) =>
      Math.ceil(extreme(regions, ({ box }) => box[side]) / this.step));
    if (bottom <= top || right <= left) return;
    const patch = this.marks.createImageData(right - left, bottom - top);
    const pixels = new Int32Array(patch.data.buffer);
    for (const { label, color } of regions) {
      for (let row = top, i = 0; row < bottom; row++) {
        for (let column = left; column < right; column++, i++) {
          if (labels[this.leaves[row * this.width + column]] === label) pixels[i] = color;
        }
      }
    }
    this.marks.putImageData(patch, left, top);
  }

  #meanColors({ labels, members }) {
    const { photo, leaves } = this;
    const sums = new Float64Array(4 * members.length); // red, green, blue and area
    for (let i = 0; i < photo.length; i++) {
      const at = 4 * labels[leaves[i]];
      for (let band = 0; band < 3; band++) sums[at + band] += (photo[i] >> 8 * band) & 255;
      sums[at + 3] += 1;
    }
    const mean = (label) => (band) => Math.round(sums[4 * label + band] / sums[4 * label + 3]);
    return Int32Array.from(members, (_, label) => rgb(...[0, 1, 2].map(mean(label))));
  }

  #outline(labels, reach, color) {
    const { height, width, pixels, leaves } = this;
    for (let row = 0, i = 0; row < height; row++) {
      const down = Math.min(reach, height - 1 - row) * width;
      for (let column = 0; column < width; column++, i++) {
        const label = labels[leaves[i]];
        const right = Math.min(reach, width - 1 - column);
        if (label !== labels[leaves[i + right]] || label !== labels[leaves[i + down]]) {
          pixels[i] = color;
        }
      }
    }
  }
}

// A region takes its colour from its first leaf, so it keeps it from level to level.
function distinctColors({ members }) {
  const pastel = (leaf) => (Math.imul(leaf, 0x9e3779b9) >>> 8) | rgb(96, 96, 96);
  return Int32Array.from(members, ([leaf]) => (leaf ? pastel(leaf) : GREY));
}
