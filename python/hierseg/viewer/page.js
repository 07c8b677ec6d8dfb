// The controls. page.py puts the other scripts before this one.

const HOVERED = rgb(255, 255, 255, 70);
const PICKED = rgb(0, 200, 255, 130);
const HINTS = {
  look: "Point at a region to measure it. Drag to pan.",
  merge: "Click two regions that touch.",
  discard: "Click a region to leave it out.",
};
const REDUCED = "The image is too large to measure or correct here; raise max_side, or use napari.";

const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((part) => [part.id, part]));
const data = JSON.parse(ui.data.textContent);
const [leaves, joins, objectOf] = await Promise.all(
  [data.leaves, data.joins, data.objects].map((text) => unpack(text, Int32Array)));
const [heights, sizes, spreads] = await Promise.all(
  [data.heights, data.sizes, data.spreads].map((text) => unpack(text, Float64Array)));
const levels = new Levels(data.nLeaves, joins, objectOf);
const measurer = new Measurer(data, leaves, sizes, spreads);
const painter = new Painter(ui.view, ui.marks, data, leaves);
if (data.photo) await painter.load(data.photo);

ui.fill.parentElement.hidden = ui.contrast.hidden = !data.photo;
ui.showObjects.parentElement.hidden = !objectOf;
ui.showObjects.checked = data.showsObjects;
ui.editing.hidden = !data.isExact;
const camera = new Camera(ui.stage, ui.sheet, painter.height, painter.width);

let level; // on show
let nRegions = data.start;
let fewest, most; // of the regions, given the corrections
let [hovered, picked] = [0, 0];
let drawnReach;
let isSaved = true;

// A picture that is shown reduced needs thicker lines.
const reach = () => ui.outlines.checked * Math.min(Math.round(1 / camera.scale / devicePixelRatio) || 1, 4);

function draw() {
  painter.draw(level, ui.fill.checked, (drawnReach = reach()));
  ui.view.dataset.regions = level.count;
}

// The slider is logarithmic, because the coarse levels are the few that matter most.
const span = () => Math.log(most - fewest + 1);

function show(editedControl) {
  nRegions = Math.min(Math.max(Math.round(nRegions), fewest), most);
  if (editedControl !== ui.count) ui.count.value = nRegions;
  if (editedControl !== ui.slider) {
    ui.slider.value = ui.slider.max * Math.log(nRegions - fewest + 1) / span() || 0;
  }
  ui.slider.disabled = ui.count.disabled = ui.showObjects.checked;
  level = ui.showObjects.checked ? levels.objects() : levels.cut(nRegions);
  const [below, above] = [heights[level.nJoins - 1] ?? 0, heights[level.nJoins] ?? 1];
  ui.summary.value = ui.showObjects.checked
    ? `${level.count} object${level.count === 1 ? "" : "s"}`
    : `heights ${below.toFixed(3)} to ${above.toFixed(3)}`;
  pick(0);
  hover(null);
  draw();
}

function showRegions(count, editedControl) {
  nRegions = count;
  show(editedControl);
}

function showEdits() {
  [fewest, most] = [levels.cut(0).count, levels.cut(data.finest).count];
  Object.assign(ui.count, { min: fewest, max: most });
  ui.undo.disabled = !levels.edits.length;
  show();
}

// Pointing

const labelAt = (pixel) =>
  pixel && data.isExact ? level.labels[painter.leaves[pixel[0] * painter.width + pixel[1]]] : 0;

function mark() {
  const tints = [[hovered, HOVERED], [picked, PICKED]].filter(([label]) => level.members[label]?.length);
  painter.mark(level, tints.map(([label, color]) => ({ label, color, box: measurer.box(level.members[label]) })));
}

function pick(label, note = data.isExact ? HINTS[ui.tool.value] : REDUCED) {
  [picked, ui.note.value] = [label, note];
  mark();
}

function hover(pixel, position) {
  const label = labelAt(pixel);
  if (label !== hovered) {
    hovered = label;
    mark();
    if (label) describe(measurer.row(level, label));
  }
  ui.tip.hidden = !label;
  if (!label) return;
  const beside = (at, size, room) => `${Math.max(at + 16 + size > room ? at - 16 - size : at + 16, 0)}px`;
  ui.tip.style.left = beside(position[0], ui.tip.offsetWidth, ui.stage.clientWidth);
  ui.tip.style.top = beside(position[1], ui.tip.offsetHeight, ui.stage.clientHeight);
}

function describe(row) {
  const number = (value) => (Math.abs(value) < 1e4 ? +value.toPrecision(4) : Math.round(value));
  const [prefix, unit] = sizes ? ["physical_", data.unit === "um" ? "µm" : data.unit] : ["", "px"];
  const size = (name, power = "") => `${number(row[prefix + name])} ${unit && unit + power}`;
  const lines = [
    ["label", row.label],
    ["area", size("area", sizes ? "²" : "")],
    ["diameter", size("equivalent_diameter")],
    ["Feret", `${number(row[`${prefix}min_feret`])} to ${size("max_feret")}`],
    ["circularity", row.circularity.toFixed(2)],
    ["solidity", row.solidity.toFixed(2)],
    ...data.bands.map((name) => [`mean ${name}`, number(row[`mean_${name}`])]),
  ];
  ui.tip.replaceChildren();
  for (const cells of lines) {
    const line = ui.tip.insertRow();
    cells.forEach((text) => (line.insertCell().textContent = text));
  }
}

// Correcting

function edit(labels, discards) {
  levels.edits.push({ leaves: labels.flatMap((label) => level.members[label]), discards, nRegions });
  if (!ui.showObjects.checked) nRegions--; // so that the other regions stay as they are
  isSaved = false;
  showEdits();
}

function undo() {
  if (!levels.edits.length) return;
  ({ nRegions } = levels.edits.pop());
  isSaved = !levels.edits.length;
  showEdits();
}

function click(pixel) {
  const label = labelAt(pixel);
  if (!label || label === picked || ui.tool.value === "look") pick(0);
  else if (ui.tool.value === "discard") edit([label], true);
  else if (!picked) pick(label, "Now click its neighbour.");
  else if (measurer.touch(level, picked, label)) edit([picked, label], false);
  else pick(0, "These two do not touch, so they cannot be one region.");
}

function save(ending, parts) {
  download(document.title.replace(/[^\p{L}\p{N}.]+/gu, "-").replace(/^[-.]+/, "") + ending, parts);
  isSaved = true;
}

ui.slider.oninput = () =>
  showRegions(fewest - 1 + Math.exp(span() * ui.slider.value / ui.slider.max), ui.slider);
ui.slider.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  showRegions(nRegions + step);
};
ui.count.oninput = () => ui.count.value && showRegions(ui.count.valueAsNumber, ui.count);
ui.count.onchange = ui.showObjects.onchange = () => show();
ui.outlines.onchange = ui.fill.onchange = draw;
ui.black.oninput = ui.white.oninput = () => {
  painter.setContrast(ui.black.valueAsNumber, ui.white.valueAsNumber);
  draw();
};
ui.zoomIn.onclick = () => camera.zoom(2);
ui.zoomOut.onclick = () => camera.zoom(1 / 2);
ui.fit.onclick = () => camera.fit();
ui.tool.onchange = () => pick(0);
ui.undo.onclick = undo;
ui.saveLabels.onclick = async () => {
  const labels = new (level.count < 2 ** 16 ? Uint16Array : Uint32Array)(leaves.length);
  leaves.forEach((leaf, i) => (labels[i] = level.labels[leaf]));
  save("-labels.tif", await asTiff(labels, data));
};
ui.saveTable.onclick = () => {
  const rows = level.members.map((_, label) => measurer.row(level, label));
  save("-table.csv", asCsv(rows.filter(Boolean)));
};
Object.assign(camera, { onclick: click, onhover: hover, onzoom: () => reach() === drawnReach || draw() });
window.onkeydown = (event) => {
  if (event.key === "Escape") pick(0);
  if (event.key === "z" && (event.ctrlKey || event.metaKey) && event.target !== ui.count) undo();
};
window.onbeforeunload = (event) => {
  if (!isSaved) event.preventDefault();
};
showEdits();
