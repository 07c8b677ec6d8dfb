//! A largest one-to-one matching between a person's boundary pixels and predicted ones.
//!
//! The nearest pairs are matched first. Shortest augmenting paths then make the matching a
//! largest one. The graph is never built: a pixel's neighbours are read off a bitmap, a row of
//! the disc at a time.

use super::bitmap::{Bitmap, Layout};
use crate::{Context, Result};

/// Pairs queue by distance, in steps of one over this many pixels.
const STEPS_PER_PIXEL: f32 = 16.0;

/// Up to 64 pixels in one row of a disc.
struct Span {
    /// From the disc's centre to the first pixel, in places.
    offset: isize,
    dx: i64,
    dy_squared: u64,
    /// The pixels left of the centre, and the others.
    left: u64,
    right: u64,
    least_squared_distance: u64,
}

/// The offsets at which pixels may be matched.
pub struct Disc {
    /// The nearest first.
    spans: Vec<Span>,
    n_steps: usize,
}

impl Disc {
    pub const MAX_RADIUS: f64 = 1e5;

    pub fn new(radius: f64, layout: &Layout) -> Self {
        let (height, width) = layout.shape;
        let squared_radius = (radius * radius) as i64;
        let half_height = squared_radius.isqrt().min(height as i64 - 1);
        let first_bits = |count: i64| ((1_u128 << count.clamp(0, 64)) - 1) as u64;
        let mut spans = Vec::new();
        for dy in -half_height..=half_height {
            let half_width = (squared_radius - dy * dy).isqrt().min(width as i64 - 1);
            for dx in (-half_width..=half_width).step_by(64) {
                spans.push(Span {
                    offset: (dy * layout.stride as i64 * 64 + dx) as isize,
                    dx,
                    dy_squared: (dy * dy) as u64,
                    left: first_bits(-dx),
                    right: first_bits(half_width + 1 - dx) & !first_bits(-dx),
                    least_squared_distance: (dy * dy + 0.clamp(dx, dx + 63).pow(2)) as u64,
                });
            }
        }
        spans.sort_by_key(|span| span.least_squared_distance);
        Self { spans, n_steps: step_of(squared_radius as u64) + 1 }
    }

    /// The step of distance to the nearest set pixel around `centre`, and that pixel's place.
    #[inline(always)]
    fn nearest(&self, bitmap: &Bitmap, centre: usize) -> Option<(usize, usize)> {
        let (mut least, mut place) = (u64::MAX, 0);
        for span in &self.spans {
            if span.least_squared_distance >= least {
                break;
            }
            let start = centre.wrapping_add_signed(span.offset);
            let bits = bitmap.window(start);
            if bits & (span.left | span.right) == 0 {
                continue;
            }
            let (left, right) = (bits & span.left, bits & span.right);
            for (side, bit) in [(left, (left | 1).ilog2()), (right, right.trailing_zeros())] {
                let squared = span.dy_squared + (span.dx + i64::from(bit)).pow(2) as u64;
                if (side != 0) & (squared < least) {
                    (least, place) = (squared, start + bit as usize);
                }
            }
        }
        (least < u64::MAX).then(|| (step_of(least), place))
    }
}

#[inline(always)]
fn step_of(squared_distance: u64) -> usize {
    ((squared_distance as i64 as f32).sqrt() * STEPS_PER_PIXEL) as u32 as usize
}

/// A person's pixel that a search has reached, through the predicted pixel that it holds.
#[derive(Clone, Copy)]
struct Visit {
    human: u32,
    /// The index of the visit that wants this one's predicted pixel.
    wanted_by: u32,
}

/// Matches one predicted map with one person after another.
pub struct Matcher<'a> {
    disc: &'a Disc,
    predicted: &'a Bitmap,
    /// The number of predicted pixels before each word.
    ranks: Vec<u32>,
    /// The predicted pixels that the last matching left over.
    pub free: Bitmap,
    /// The place of each human pixel's partner, or [`Self::SINGLE`].
    pub partners: Vec<usize>,
    /// By rank, the human pixel that holds each predicted pixel that is not free.
    holders: Vec<u32>,
    /// The predicted pixels that a search may still pass through.
    open: Bitmap,
    /// For each step of distance, human pixels and the partners that they would like.
    queue: Vec<Vec<(u32, usize)>>,
    visits: Vec<Visit>,
}

impl<'a> Matcher<'a> {
    pub const SINGLE: usize = 0;

    #[inline(always)]
    pub fn new(disc: &'a Disc, predicted: &'a Bitmap) -> Self {
        let mut ranks = vec![0; predicted.words.len()];
        let mut count = 0;
        for (rank, word) in ranks.iter_mut().zip(&predicted.words) {
            *rank = count;
            count += word.count_ones();
        }
        Self {
            disc,
            predicted,
            ranks,
            free: predicted.clone(),
            partners: Vec::new(),
            holders: vec![0; count as usize],
            open: predicted.clone(),
            queue: vec![Vec::new(); disc.n_steps],
            visits: Vec::new(),
        }
    }

    /// Matches the pixels at the places `humans`, and returns the number of pairs.
    #[inline(always)]
    pub fn run(&mut self, humans: &[usize], context: &Context) -> Result<usize> {
        self.free.words.copy_from_slice(&self.predicted.words);
        self.open.words.copy_from_slice(&self.predicted.words);
        self.partners.clear();
        self.partners.resize(humans.len(), Self::SINGLE);
        for human in self.match_nearest_first(humans, context)? {
            context.check()?;
            self.augment(humans, human);
        }
        Ok(self.partners.iter().filter(|&&place| place != Self::SINGLE).count())
    }

    /// Returns the human pixels whose every possible partner went to another.
    #[inline(always)]
    fn match_nearest_first(&mut self, humans: &[usize], context: &Context) -> Result<Vec<u32>> {
        for (human, &centre) in (0..).zip(humans) {
            context.check()?;
            if let Some((step, place)) = self.disc.nearest(&self.free, centre) {
                self.queue[step].push((human, place));
            }
        }
        let mut outbid = Vec::new();
        for step in 0..self.queue.len() {
            while let Some((human, place)) = self.queue[step].pop() {
                context.check()?;
                if self.free.contains(place) {
                    self.free.remove(place);
                    self.pair(human, place);
                } else if let Some((step, place)) =
                    self.disc.nearest(&self.free, humans[human as usize])
                {
                    self.queue[step].push((human, place));
                } else {
                    outbid.push(human);
                }
            }
        }
        Ok(outbid)
    }

    /// Finds `root` a partner by moving as few others as possible, if that can be done.
    ///
    /// What a failed search has visited leads to no free pixel, now or later, so it stays closed.
    #[inline(always)]
    fn augment(&mut self, humans: &[usize], root: u32) {
        self.visits.clear();
        self.visits.push(Visit { human: root, wanted_by: 0 });
        let mut current = 0;
        while let Some(&Visit { human, .. }) = self.visits.get(current) {
            let centre = humans[human as usize];
            for span in &self.disc.spans {
                let start = centre.wrapping_add_signed(span.offset);
                let mut bits = self.open.window(start) & (span.left | span.right);
                while bits != 0 {
                    let place = start + bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    if self.free.contains(place) {
                        let nearest = self.disc.nearest(&self.free, centre);
                        return self
                            .shift_partners(current, nearest.map_or(place, |found| found.1));
                    }
                    self.open.remove(place);
                    let human = self.holders[self.rank(place)];
                    self.visits.push(Visit { human, wanted_by: current as u32 });
                }
            }
            current += 1;
        }
    }

    /// Gives the free pixel at `place` to visit `last`, whose partner goes to the one before.
    #[inline(always)]
    fn shift_partners(&mut self, mut last: usize, mut place: usize) {
        for visit in &self.visits[1..] {
            self.open.insert(self.partners[visit.human as usize]);
        }
        self.free.remove(place);
        while place != Self::SINGLE {
            let Visit { human, wanted_by } = self.visits[last];
            place = self.pair(human, place);
            last = wanted_by as usize;
        }
    }

    /// Returns the human pixel's former partner.
    #[inline(always)]
    fn pair(&mut self, human: u32, place: usize) -> usize {
        let rank = self.rank(place);
        self.holders[rank] = human;
        std::mem::replace(&mut self.partners[human as usize], place)
    }

    #[inline(always)]
    fn rank(&self, place: usize) -> usize {
        let before = self.predicted.words[place / 64] & ((1 << (place % 64)) - 1);
        (self.ranks[place / 64] + before.count_ones()) as usize
    }
}
