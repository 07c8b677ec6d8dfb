// Draws one level of a hierarchy. Leaves are numbered from 1, and 0 is masked out. Each join
// names two leaves; the level with k regions makes the first nLeaves - k joins.

const [slider, count, outlines, fill, threshold, controls, view, source] = [
  "slider", "count", "outlines", "fill", "threshold", "controls", "view", "data",
].map((id) => document.getElementById(id));
const { width, height, nLeaves, start, ...packed } = JSON.parse(source.textContent);

async function unpack(text, ArrayType) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ArrayType(await new Response(stream).arrayBuffer());
}

// Colours are whole pixels of an ImageData: red in the lowest byte.
const rgb = (red, green, blue) => (255 << 24) | (blue << 16) | (green << 8) | red;
const MASKED = rgb(128, 128, 128);
const OUTLINE = packed.photo ? rgb(255, 255, 0) : rgb(0, 0, 0);

async function photoPixels() {
  const image = new Image();
  await new Promise((loaded) => Object.assign(image, { onload: loaded, src: packed.photo }));
  context.drawImage(image, 0, 0);
  return new Int32Array(context.getImageData(0, 0, width, height).data.buffer);
}

Object.assign(view, { width, height });
const context = view.getContext("2d");
const frame = context.createImageData(width, height);
const pixels = new Int32Array(frame.data.buffer);
const leaves = await unpack(packed.leaves, Int32Array);
const joins = await unpack(packed.joins, Int32Array);
const heights = await unpack(packed.heights, Float32Array);
const photo = packed.photo && (await photoPixels());
const fewest = nLeaves - heights.length;

// Each leaf's sums of red, green and blue, and its area.
const leafSums = new Float64Array(4 * (nLeaves + 1));
for (let i = 0; photo && i < photo.length; i++) {
  for (let band = 0; band < 3; band++) leafSums[4 * leaves[i] + band] += (photo[i] >> 8 * band) & 255;
  leafSums[4 * leaves[i] + 3] += 1;
}

// Returns each leaf's region, which is named after its first leaf.
function cut(nRegions) {
  const regions = Int32Array.from({ length: nLeaves + 1 }, (_, leaf) => leaf);
  const find = (leaf) => {
    while (regions[leaf] !== leaf) leaf = regions[leaf] = regions[regions[leaf]];
    return leaf;
  };
  for (let join = 0; join < nLeaves - nRegions; join++) {
    const [a, b] = [find(joins[2 * join]), find(joins[2 * join + 1])];
    regions[Math.max(a, b)] = Math.min(a, b);
  }
  return regions.map(find);
}

function meanColors(regions) {
  const sums = new Float64Array(leafSums.length);
  leafSums.forEach((sum, i) => (sums[4 * regions[i >> 2] + (i & 3)] += sum));
  const mean = (region, band) => Math.round(sums[4 * region + band] / sums[4 * region + 3]);
  return regions.map((region) => rgb(mean(region, 0), mean(region, 1), mean(region, 2)));
}

function distinctColors(regions) {
  const pastel = (region) => (Math.imul(region, 0x9e3779b9) >>> 8) | rgb(96, 96, 96);
  return regions.map((region) => (region ? pastel(region) : MASKED));
}

function drawOutlines(regions) {
  // A picture that is shown reduced needs thicker lines.
  const reduction = Math.max(width / view.clientWidth, height / view.clientHeight);
  const reach = Math.min(Math.max(Math.round(reduction / devicePixelRatio), 1), 4);
  for (let row = 0, i = 0; row < height; row++) {
    const down = Math.min(reach, height - 1 - row) * width;
    for (let column = 0; column < width; column++, i++) {
      const region = regions[leaves[i]];
      const right = Math.min(reach, width - 1 - column);
      if (region !== regions[leaves[i + right]] || region !== regions[leaves[i + down]]) {
        pixels[i] = OUTLINE;
      }
    }
  }
}

let level;

function draw() {
  const regions = cut(level);
  if (photo && !fill.checked) {
    pixels.set(photo);
  } else {
    const colors = photo ? meanColors(regions) : distinctColors(regions);
    for (let i = 0; i < pixels.length; i++) pixels[i] = colors[leaves[i]];
  }
  if (outlines.checked) drawOutlines(regions);
  context.putImageData(frame, 0, 0);
  view.dataset.regions = level;
}

// The slider is logarithmic, because the coarse levels are the few that matter most.
const span = Math.log(nLeaves - fewest + 1);

function show(nRegions, editedControl) {
  level = Math.min(Math.max(Math.round(nRegions), fewest), nLeaves);
  if (editedControl !== count) count.value = level;
  if (editedControl !== slider) slider.value = slider.max * Math.log(level - fewest + 1) / span || 0;
  const [below, above] = [heights[nLeaves - level - 1] ?? 0, heights[nLeaves - level] ?? 1];
  threshold.value = `heights ${below.toFixed(3)} to ${above.toFixed(3)}`;
  draw();
}

Object.assign(count, { min: fewest, max: nLeaves });
fill.parentElement.hidden = !photo;
slider.oninput = () => show(fewest - 1 + Math.exp(span * slider.value / slider.max), slider);
slider.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  show(level + step);
};
count.oninput = () => count.value && show(count.valueAsNumber, count);
count.onchange = () => show(level);
outlines.onchange = fill.onchange = window.onresize = draw;
controls.onsubmit = (event) => event.preventDefault();
show(start);
