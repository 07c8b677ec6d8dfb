//! The borders between the basins of a label image: its region adjacency graph.

use ndarray::{Array2, ArrayView2};
use rustc_hash::FxHashMap;

use crate::base::grid::row_major;
use crate::base::pairs::{Pair, pair_key};
use crate::partition::labels::count_labels;
use crate::{Context, Result};

/// The side shared by two pixels of different basins.
#[derive(Clone, Copy, Debug)]
pub struct Crack {
    /// Flat indices of the pixels, the upper or left one first.
    pub pixels: [u32; 2],
    /// Index into [`Borders::pairs`].
    pub border: u32,
}

pub struct Borders {
    pub n_basins: usize,
    pub shape: (usize, usize),
    /// The leaves on either side of each border, the smaller first.
    pub pairs: Vec<Pair>,
    /// In scan order of their first pixel. The rim of the mask has none.
    pub cracks: Vec<Crack>,
}

impl Borders {
    pub fn new(basins: ArrayView2<i32>, context: &Context) -> Result<Self> {
        let n_basins = count_labels(basins)?;
        let (height, width) = basins.dim();
        let labels = row_major(basins);
        let mut ids = FxHashMap::with_capacity_and_hasher(3 * n_basins, Default::default());
        let (mut pairs, mut cracks) = (Vec::new(), Vec::new());
        let mut found = vec![[0; 2]; 2 * width + 1];
        for y in 0..height {
            context.check()?;
            // Branches on label changes would mispredict, so gather each row's cracks first.
            let (mut count, end) = (0, (y + 1) * width);
            let down = if y + 1 < height { width } else { 0 };
            for pixel in y * width..end {
                for other in [(pixel + 1).min(end - 1), pixel + down] {
                    found[count] = [pixel as u32, other as u32];
                    count += usize::from(labels[pixel] != labels[other]);
                }
            }
            for &pixels in &found[..count] {
                let [a, b] = pixels.map(|pixel| labels[pixel as usize] as u32);
                if a.min(b) > 0 {
                    let pair = [a.min(b) - 1, a.max(b) - 1];
                    let border = *ids.entry(pair_key(pair)).or_insert_with(|| {
                        pairs.push(pair);
                        pairs.len() as u32 - 1
                    });
                    cracks.push(Crack { pixels, border });
                }
            }
        }
        Ok(Self { n_basins, shape: (height, width), pairs, cracks })
    }

    /// The `(2, cracks)` flat indices of the pixels on either side.
    pub fn crack_pixels(&self) -> Array2<i64> {
        let mut pixels = Vec::with_capacity(2 * self.cracks.len());
        for side in 0..2 {
            pixels.extend(self.cracks.iter().map(|crack| i64::from(crack.pixels[side])));
        }
        Array2::from_shape_vec((2, self.cracks.len()), pixels).expect("two pixels a crack")
    }

    /// The number of cracks in each border.
    pub fn lengths(&self) -> Vec<f32> {
        let mut lengths = vec![0_u32; self.pairs.len()];
        self.cracks.iter().for_each(|crack| lengths[crack.border as usize] += 1);
        lengths.into_iter().map(|length| length as f32).collect()
    }

    /// The mean along each border of a value given for each crack, in order.
    pub fn average(&self, values: impl Iterator<Item = f32>) -> Vec<f32> {
        let mut sums = vec![0.0; self.pairs.len()];
        for (crack, value) in self.cracks.iter().zip(values) {
            sums[crack.border as usize] += f64::from(value);
        }
        sums.iter().zip(self.lengths()).map(|(sum, len)| (sum / f64::from(len)) as f32).collect()
    }
}
