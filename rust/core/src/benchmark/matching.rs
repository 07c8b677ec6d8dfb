//! A largest one-to-one matching between a person's boundary pixels and predicted ones.
//!
//! The nearest pairs are matched first. Shortest augmenting paths then make the matching a
//! largest one. The graph is never built: a pixel's neighbours are read off a bitmap, a tile
//! of the disc at a time.

use fearless_simd::prelude::*;

use super::bitmap::{Bitmap, WORD_BITS};
use super::disc::Disc;
use crate::{Context, Result};

/// Stands for the partner of a pixel that has none.
pub const SINGLE: usize = 0;

/// Ranks distances for the queue: exactly up to 8 pixels, and in eighths of a pixel beyond.
#[inline(always)]
fn step_of(squared_distance: u64) -> usize {
    if squared_distance <= 64 {
        squared_distance as usize
    } else {
        (8.0 * (squared_distance as f32).sqrt()) as usize
    }
}

/// A person's pixel that a search has reached, through the predicted pixel that it holds.
#[derive(Clone, Copy)]
struct Visit {
    human: u32,
    /// The index of the visit that wants this one's predicted pixel.
    wanted_by: u32,
}

/// Matches one predicted map with one person after another.
pub struct Matcher<'a, S> {
    simd: S,
    disc: &'a Disc,
    predicted: &'a Bitmap,
    /// The number of predicted pixels before each word.
    ranks: Vec<u32>,
    /// The predicted pixels that the last matching left over.
    pub free: Bitmap,
    /// The place of each human pixel's partner, or [`SINGLE`].
    pub partners: Vec<usize>,
    /// By rank, the human pixel that holds each predicted pixel that is not free.
    holders: Vec<u32>,
    /// The predicted pixels that a search may still pass through.
    open: Bitmap,
    /// For each step of distance, human pixels and the partners that they would like.
    queue: Vec<Vec<(u32, usize)>>,
    visits: Vec<Visit>,
}

impl<'a, S: Simd> Matcher<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, disc: &'a Disc, predicted: &'a Bitmap) -> Self {
        let mut ranks = vec![0; predicted.words.len()];
        let mut count = 0;
        for (rank, word) in ranks.iter_mut().zip(&predicted.words) {
            *rank = count;
            count += word.count_ones();
        }
        Self {
            simd,
            disc,
            predicted,
            ranks,
            free: predicted.clone(),
            partners: Vec::new(),
            holders: vec![0; count as usize],
            open: predicted.clone(),
            queue: vec![Vec::new(); step_of(disc.squared_radius) + 1],
            visits: Vec::new(),
        }
    }

    /// Matches the pixels at the places `humans`, and returns the number of pairs.
    #[inline(always)]
    pub fn run(&mut self, humans: &[usize], context: &Context) -> Result<usize> {
        self.free.words.copy_from_slice(&self.predicted.words);
        self.open.words.copy_from_slice(&self.predicted.words);
        self.partners.clear();
        self.partners.resize(humans.len(), SINGLE);
        for human in self.match_nearest_first(humans, context)? {
            context.check()?;
            self.augment(humans, human);
        }
        Ok(self.partners.iter().filter(|&&place| place != SINGLE).count())
    }

    /// Returns the human pixels whose every possible partner went to another.
    #[inline(always)]
    fn match_nearest_first(&mut self, humans: &[usize], context: &Context) -> Result<Vec<u32>> {
        for (human, &centre) in (0..).zip(humans) {
            context.check()?;
            self.bid(human, centre);
        }
        let mut outbid = Vec::new();
        for step in 0..self.queue.len() {
            while let Some((human, place)) = self.queue[step].pop() {
                context.check()?;
                if self.free.contains(place) {
                    self.free.remove(place);
                    self.pair(human, place);
                } else if !self.bid(human, humans[human as usize]) {
                    outbid.push(human);
                }
            }
        }
        Ok(outbid)
    }

    /// Queues a human pixel for the nearest free one, and tells whether there is any.
    #[inline(always)]
    fn bid(&mut self, human: u32, centre: usize) -> bool {
        let nearest = self.disc.nearest(self.simd, &self.free, centre);
        if let Some((squared_distance, place)) = nearest {
            self.queue[step_of(squared_distance)].push((human, place));
        }
        nearest.is_some()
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
            for patch in &self.disc.patches {
                let (corner, bits) = self.disc.read(self.simd, patch, &self.open, centre);
                let (mut rows, mut bits) = (bits.simd_ne(0).to_bitmask(), bits.to_array());
                // One loop over rows and their bits mispredicts less often than two.
                while rows != 0 {
                    let row = rows.trailing_zeros() as usize;
                    let column = bits[row].trailing_zeros();
                    bits[row] &= bits[row] - 1;
                    rows ^= u64::from(bits[row] == 0) << row;
                    let place = self.disc.layout.step(corner, row as isize, column as isize);
                    if self.free.contains(place) {
                        let nearest = self.disc.nearest(self.simd, &self.free, centre);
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
        while place != SINGLE {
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
        let (word, bit) = (place / WORD_BITS, place % WORD_BITS);
        (self.ranks[word] + (self.predicted.words[word] & ((1 << bit) - 1)).count_ones()) as usize
    }
}
