//! Polygons that follow the sides of the pixels.
//!
//! The rings are valid simple features, and together they form a coverage: wherever three
//! regions meet, each has a vertex, even if its outline runs straight on.

use ndarray::{Array2, ArrayView2, Slice};

use crate::partition::labels::connected_components;
use crate::{Context, Result};

/// One polygon for each 4-connected patch of a label, laid out as in GeoArrow.
#[derive(Debug, Default, PartialEq)]
pub struct Outlines {
    /// `(x, y)` pixel corners. Each ring ends with its first vertex.
    pub vertices: Vec<[i32; 2]>,
    /// Where each ring starts in `vertices`, and where the last one ends.
    pub ring_offsets: Vec<i64>,
    /// Where each polygon starts among the rings, likewise. Its shell precedes its holes.
    pub polygon_offsets: Vec<i64>,
    /// The label of each polygon.
    pub labels: Vec<i32>,
}

/// Steps in `(x, y)`: east, south, west and north. Each is a right turn from the one before.
const STEPS: [[i32; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/// Outlines every label but 0.
pub fn trace(labels: ArrayView2<i32>, context: &Context) -> Result<Outlines> {
    let components = connected_components(labels, context)?;
    let (height, width) = labels.dim();
    let mut framed = Array2::zeros((height + 2, width + 2));
    framed.slice_each_axis_mut(|_| Slice::new(1, Some(-1), 1)).assign(&components);
    let patches = framed.as_slice().expect("a new array is contiguous");
    let mut walker =
        Walker { patches, stride: width + 2, walked: vec![false; patches.len()], path: vec![] };

    // Every ring runs along the top of some pixel, and a patch's first such pixel is on its shell.
    let mut rings = Vec::new();
    let mut outlines = Outlines::default();
    for y in 0..height {
        context.check()?;
        for x in 0..width {
            let pixel = (y + 1) * walker.stride + x + 1;
            let patch = patches[pixel];
            if patch != patches[pixel - walker.stride] && patch != 0 && !walker.walked[pixel] {
                let start = walker.path.len();
                walker.walk(pixel, [x as i32, y as i32]);
                rings.push((patch, start..walker.path.len()));
                if patch as usize > outlines.labels.len() {
                    outlines.labels.push(labels[[y, x]]);
                }
            }
        }
    }

    rings.sort_by_key(|&(patch, _)| patch);
    outlines.ring_offsets.push(0);
    outlines.polygon_offsets.push(0);
    for polygon in rings.chunk_by(|a, b| a.0 == b.0) {
        for (_, ring) in polygon {
            outlines.vertices.extend_from_slice(&walker.path[ring.clone()]);
            outlines.ring_offsets.push(outlines.vertices.len() as i64);
        }
        outlines.polygon_offsets.push(outlines.ring_offsets.len() as i64 - 1);
    }
    Ok(outlines)
}

struct Walker<'a> {
    /// Patch numbers inside a frame of zeros.
    patches: &'a [i32],
    stride: usize,
    /// The pixels whose top side is already part of a ring.
    walked: Vec<bool>,
    path: Vec<[i32; 2]>,
}

impl Walker<'_> {
    /// Goes round a ring from the top left corner of `first`, with the patch on the right hand.
    fn walk(&mut self, first: usize, mut corner: [i32; 2]) {
        let offsets = STEPS.map(|[dx, dy]| dy as isize * self.stride as isize + dx as isize);
        let step = |pixel: usize, heading: usize| pixel.wrapping_add_signed(offsets[heading]);
        let (patch, start) = (self.patches[first], corner);
        let (mut inside, mut heading) = (first, 0);
        self.path.push(start);
        loop {
            self.walked[inside] |= heading == 0;
            corner = [0, 1].map(|axis| corner[axis] + STEPS[heading][axis]);
            let left = (heading + 3) % 4;
            let ahead = step(inside, heading);
            let (beside, ahead_left) = (step(inside, left), step(ahead, left));
            // Turning left first matters where a patch touches itself at a corner: the ring
            // stays with the pixel outside, so it never comes to that corner twice.
            let is_vertex = if self.patches[ahead_left] == patch {
                (inside, heading) = (ahead_left, left);
                true
            } else if self.patches[ahead] == patch {
                inside = ahead;
                self.patches[ahead_left] != self.patches[beside]
            } else {
                heading = (heading + 1) % 4;
                true
            };
            if is_vertex {
                self.path.push(corner);
            }
            if corner == start {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_hole_that_touches_the_shell_is_a_ring_of_its_own() {
        let labels = array![[7, 7, 7], [7, 0, 7], [7, 7, 0]];
        let outlines = trace(labels.view(), &Context::default()).unwrap();
        assert_eq!(outlines.ring_offsets, [0, 7, 12]);
        assert_eq!((outlines.polygon_offsets, outlines.labels), (vec![0, 2], vec![7]));
    }
}
