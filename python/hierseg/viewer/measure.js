// Measures a region as hierseg.regions does, which explains the methods. A metric is the dot
// product of a step down with itself, with a step across, and of that with itself.

const CHORD_STEPS = [[0, 1], [1, 1], [1, 0], [1, -1]];
const PIXELS = [1, 0, 1];

const total = (items, term) => items.reduce((sum, item, i) => sum + term(item, i), 0);
const least = (items, term) => items.reduce((low, item) => Math.min(low, term(item)), Infinity);
const greatest = (items, term) => -least(items, (item) => -term(item));

class Measurer {
  // `sizes` holds each leaf's pixel area and metric, and `spreads` its figures for each band.
  constructor({ height, width, nLeaves, unit, bands }, leaves, sizes, spreads) {
    Object.assign(this, { height, width, unit, bands, leaves, sizes, spreads });
    this.stride = nLeaves + 1;
    this.areas = new Float64Array(this.stride);
    this.boxes = Array.from(this.areas, () => [height, width, 0, 0]);
    for (let row = 0, i = 0; row < height; row++) {
      for (let column = 0; column < width; column++, i++) {
        const box = this.boxes[leaves[i]];
        this.areas[leaves[i]]++;
        box[0] = Math.min(box[0], row);
        box[1] = Math.min(box[1], column);
        box[2] = row + 1;
        box[3] = Math.max(box[3], column + 1);
      }
    }
  }

  box(members) {
    return [least, least, greatest, greatest].map((extreme, side) =>
      extreme(members, (leaf) => this.boxes[leaf][side]));
  }

  touch(level, label, other) {
    const [top, left, bottom, right] = this.box(level.members[label]);
    const at = this.#labelAt(level);
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        if (at(y, x) !== label) continue;
        if ([at(y - 1, x), at(y + 1, x), at(y, x - 1), at(y, x + 1)].includes(other)) return true;
      }
    }
    return false;
  }

  // Returns a row of the table, or null if all the region's pixels are masked.
  row(level, label) {
    const members = level.members[label].filter((leaf) => this.areas[leaf]);
    if (!members.length) return null;
    const box = this.box(members);
    const shape = this.#shape(level, label, box);
    const mean = (values, plane) =>
      total(members, (leaf) => this.areas[leaf] * values[plane * this.stride + leaf]) / shape.area;
    const inPixels = sizesOf(shape, 1, PIXELS);
    const physical = this.sizes
      && sizesOf(shape, mean(this.sizes, 0), [1, 2, 3].map((plane) => mean(this.sizes, plane)));
    const { area, perimeter } = physical ?? inPixels;
    const [down, mixed, across] = shape.covariance;
    const row = {
      label,
      ...inPixels,
      row: shape.centroid[0],
      column: shape.centroid[1],
      min_row: box[0],
      min_column: box[1],
      max_row: box[2],
      max_column: box[3],
      orientation: Math.atan2(2 * mixed, down - across) / 2,
      circularity: Math.min(4 * Math.PI * area / perimeter ** 2, 1),
      solidity: shape.area / centresIn(shape.hull),
      touches_frame: !box[0] || !box[1] || box[2] === this.height || box[3] === this.width,
    };
    for (const name in physical) row[`physical_${name}`] = physical[name];
    if (physical) row.unit = this.unit;
    return Object.assign(row, ...this.bands.map((_, band) => this.#band(members, band, shape.area)));
  }

  #labelAt({ labels }) {
    const { height, width, leaves } = this;
    return (y, x) => (y < 0 || x < 0 || y >= height || x >= width ? 0 : labels[leaves[y * width + x]]);
  }

  #shape(level, label, [top, left, bottom, right]) {
    const at = this.#labelAt(level);
    const chords = [0, 0, 0, 0];
    const sides = []; // the middles of those at the ends of each row, in half pixels
    let [area, sumY, sumX, sumYY, sumXY, sumXX] = [0, 0, 0, 0, 0, 0];
    for (let row = top; row < bottom; row++) {
      let first, last;
      for (let column = left; column < right; column++) {
        if (at(row, column) !== label) continue;
        const y = row - top, x = column - left;
        area++, sumY += y, sumX += x, sumYY += y * y, sumXY += x * y, sumXX += x * x;
        for (let k = 0; k < 4; k++) {
          chords[k] += at(row - CHORD_STEPS[k][0], column - CHORD_STEPS[k][1]) !== label;
        }
        first ??= column;
        last = column;
      }
      for (const [y, x] of first === undefined ? [] : [[2 * row, 2 * first], [2 * row, 2 * last]]) {
        sides.push([y - 1, x], [y, x - 1], [y, x + 1], [y + 1, x]);
      }
    }
    const [y, x] = [sumY / area, sumX / area];
    const covariance = [sumYY / area - y * y, sumXY / area - x * y, sumXX / area - x * x];
    return { area, chords, covariance, centroid: [top + y, left + x], hull: convexHull(sides) };
  }

  #band(members, band, area) {
    const [sums, deviations, lows, highs] = [0, 1, 2, 3].map((figure) => (leaf) =>
      this.spreads[(figure * this.bands.length + band) * this.stride + leaf]);
    const sum = total(members, sums);
    const between = (leaf) => this.areas[leaf] * (sums(leaf) / this.areas[leaf] - sum / area) ** 2;
    const name = this.bands[band];
    return {
      [`mean_${name}`]: sum / area,
      [`std_${name}`]: Math.sqrt(Math.max(total(members, deviations), 0) / area + total(members, between) / area),
      [`min_${name}`]: least(members, lows),
      [`max_${name}`]: greatest(members, highs),
      [`sum_${name}`]: sum,
    };
  }
}

function sizesOf({ area, chords, covariance: [rows, both, columns], hull }, pixelArea, metric) {
  const [down, mixed, across] = metric;
  const cell = Math.sqrt(down * across - mixed ** 2);
  const length = ([y, x]) => Math.sqrt(down * y * y + 2 * mixed * y * x + across * x * x);
  const distance = (a, b) => length([b[0] - a[0], b[1] - a[1]]);
  const angles = CHORD_STEPS.map(([y, x]) => Math.atan2(cell * y, mixed * y + across * x));
  const weight = (k) => ((angles[k + 1] ?? Math.PI) - (angles[k - 1] ?? angles[3] - Math.PI)) / 2;
  const middle = (down * rows + 2 * mixed * both + across * columns) / 2;
  const spread = Math.sqrt(Math.max(middle ** 2 - cell ** 2 * (rows * columns - both ** 2), 0));
  const width = ([a, b]) => greatest(hull, (c) => turn(a, b, c)) * cell / distance(a, b);
  return {
    area: area * pixelArea,
    perimeter: total(CHORD_STEPS, (step, k) => chords[k] * weight(k) * cell / length(step)),
    major_axis: 4 * Math.sqrt(middle + spread),
    minor_axis: 4 * Math.sqrt(Math.max(middle - spread, 0)),
    equivalent_diameter: Math.sqrt(4 * area * pixelArea / Math.PI),
    max_feret: greatest(hull, (a) => greatest(hull, (b) => distance(a, b))) / 2,
    min_feret: least(edgesOf(hull), width) / 2,
  };
}

const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
const edgesOf = (hull) => hull.map((corner, i) => [corner, hull[(i + 1) % hull.length]]);

function convexHull(points) {
  const chain = (ordered) => ordered.reduce((kept, point) => {
    while (kept.length > 1 && turn(kept.at(-2), kept.at(-1), point) <= 0) kept.pop();
    kept.push(point);
    return kept;
  }, []).slice(0, -1);
  points.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...chain(points), ...chain(points.reverse())];
}

function centresIn(hull) {
  return total(edgesOf(hull), ([a, b]) => {
    const [down, across] = [b[0] - a[0], b[1] - a[1]];
    let count = 0;
    for (let y = 2 * Math.ceil(Math.min(a[0], b[0]) / 2); y < Math.max(a[0], b[0]); y += 2) {
      count += Math.floor(-(a[1] * down + (y - a[0]) * across) / (2 * Math.abs(down))) + (down > 0);
    }
    return count;
  });
}
