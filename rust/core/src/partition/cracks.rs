//! The borders of an image's basins, one pixel side at a time.

use ndarray::{Array2, ArrayView2};

use crate::base::pairs::Pair;
use crate::base::tasks::offsets;
use crate::partition::borders::Borders;
use crate::{Context, Result, ensure};

/// The side shared by two pixels of different basins.
#[derive(Clone, Copy, Debug, Default)]
pub struct Crack {
    /// Flat indices of the pixels, the upper or left one first.
    pub pixels: [u32; 2],
    /// Its place among the [`Borders`].
    pub border: u32,
}

pub struct Cracks {
    pub shape: (usize, usize),
    /// Row by row. The rim of the mask has none.
    pub cracks: Vec<Crack>,
    /// The number of cracks in each border.
    lengths: Vec<f32>,
}

impl Cracks {
    /// Lists the cracks, and also returns the borders that they make up.
    pub fn new(basins: ArrayView2<i32>, context: &Context) -> Result<(Self, Borders)> {
        let note = |(cracks, met): &mut (Vec<_>, Vec<_>), pixels: [usize; 2], pair, border| {
            cracks.push(Crack { pixels: pixels.map(|pixel| pixel as u32), border });
            if border as usize == met.len() {
                met.push(pair);
            }
        };
        let (borders, strips) = Borders::noting(basins, None, None, note, context)?;
        let (pairs, lengths) = (borders.pairs(context)?, borders.lengths(context)?);
        let mut counts = vec![0; borders.n_basins];
        pairs.iter().for_each(|pair| counts[pair[0] as usize] += 1);
        let firsts = offsets(counts);
        let place = |[a, b]: Pair| {
            let (first, end) = (firsts[a as usize], firsts[a as usize + 1]);
            (first + pairs[first..end].partition_point(|pair| pair[1] < b)) as u32
        };
        let strips = context.map(strips, |(mut cracks, met)| {
            let places: Vec<_> = met.into_iter().map(place).collect();
            cracks.iter_mut().for_each(|crack| crack.border = places[crack.border as usize]);
            cracks
        })?;
        let cracks = context.concat(&strips, |&crack| crack)?;
        Ok((Self { shape: basins.dim(), cracks, lengths }, borders))
    }

    /// The `(2, cracks)` flat indices of the pixels on either side.
    pub fn pixels(&self, context: &Context) -> Array2<i64> {
        let count = self.cracks.len();
        let pixels = context.tabulate(2 * count, |index| {
            let side = usize::from(index >= count);
            i64::from(self.cracks[index - side * count].pixels[side])
        });
        Array2::from_shape_vec((2, count), pixels).expect("two pixels a crack")
    }

    /// The mean along each border of a value given for each crack.
    pub fn average(&self, values: &[f32]) -> Result<Vec<f32>> {
        ensure!(values.len() == self.cracks.len(), "each crack needs a value");
        let mut sums = vec![0.0; self.lengths.len()];
        for (crack, &value) in self.cracks.iter().zip(values) {
            sums[crack.border as usize] += f64::from(value);
        }
        Ok(sums
            .iter()
            .zip(&self.lengths)
            .map(|(sum, &len)| (sum / f64::from(len)) as f32)
            .collect())
    }
}
