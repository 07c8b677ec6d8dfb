//! A largest one-to-one matching between a person's boundary pixels and predicted ones.
//!
//! The nearest pairs are matched first. Short augmenting paths then make the matching a
//! largest one. The graph is never built: a pixel's neighbours are read off a bitmap, a tile
//! of the disc at a time.
//!
//! In a large image, one search for a path could cover much of it, and so could the next. So
//! searches are first cut short, which leaves each free pixel to a person's pixel that is near it.

use fearless_simd::prelude::*;

use super::bitmap::{Bitmap, WORD_BITS};
use super::disc::Disc;
use crate::{Context, Result};

/// Stands for the partner of a pixel that has none.
pub const SINGLE: usize = 0;

/// The visits after which the first searches give up, and the factor for each further round.
const FIRST_BUDGET: usize = 2048;
const BUDGET_GROWTH: usize = 8;

/// Ranks distances for the queue: exactly up to 8 pixels, and in eighths of a pixel beyond.
#[inline(always)]
fn step_of(squared_distance: u64) -> usize {
    if squared_distance <= 64 {
        squared_distance as usize
    } else {
        (8.0 * (squared_distance as f32).sqrt()) as usize
    }
}

/// A predicted pixel that a search has reached, and whose holder would need another.
#[derive(Clone, Copy)]
struct Visit {
    place: usize,
    /// The human pixel that wants it, and the index of the visit that stands for that one.
    wanted_by: (u32, u32),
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
    /// The step between the visits that go ahead in a search.
    stride: usize,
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
            stride: (disc.squared_radius.isqrt() as usize / 4).max(1),
        }
    }

    /// Matches the pixels at the places `humans`, and returns the number of pairs.
    #[inline(always)]
    pub fn run(&mut self, humans: &[usize], context: &Context) -> Result<usize> {
        self.free.words.copy_from_slice(&self.predicted.words);
        self.partners.clear();
        self.partners.resize(humans.len(), SINGLE);
        let (mut single, mut budget) = (self.match_nearest_first(humans, context)?, FIRST_BUDGET);
        loop {
            self.open.words.copy_from_slice(&self.predicted.words);
            let mut is_settled = true;
            for &human in &single {
                context.check()?;
                is_settled &= self.augment(humans, human, budget);
            }
            if is_settled {
                break;
            }
            single.retain(|&human| self.partners[human as usize] == SINGLE);
            budget = budget.saturating_mul(BUDGET_GROWTH);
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

    /// Finds `root` a partner by moving few others. Returns false if it gives up at the `budget`.
    ///
    /// What a failed search has visited leads to no free pixel, now or later, so it stays closed.
    /// So does what one that gave up has visited, until the next round.
    #[inline(always)]
    fn augment(&mut self, humans: &[usize], root: u32, budget: usize) -> bool {
        self.visits.clear();
        self.visits.push(Visit { place: SINGLE, wanted_by: (root, 0) });
        // Successive visits lie side by side and reach nearly the same pixels, so a sample of them
        // goes ahead, and the others follow only when that is stuck.
        let (mut ahead, mut behind) = (0, 0);
        while behind < self.visits.len() {
            if self.visits.len() > budget {
                return false;
            }
            let current = if ahead < self.visits.len() { ahead } else { behind };
            if current == ahead {
                ahead += self.stride;
            } else {
                behind += 1;
                if current.is_multiple_of(self.stride) {
                    continue;
                }
            }
            let human = match self.visits[current].place {
                SINGLE => root,
                place => self.holders[self.rank(place)],
            };
            let (centre, wanted_by) = (humans[human as usize], (human, current as u32));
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
                        let place = nearest.map_or(place, |found| found.1);
                        self.shift_partners(Visit { place, wanted_by });
                        return true;
                    }
                    self.open.remove(place);
                    self.visits.push(Visit { place, wanted_by });
                }
            }
        }
        true
    }

    /// Gives a free pixel to the human one that wants it, whose partner goes to the one before.
    #[inline(always)]
    fn shift_partners(&mut self, mut last: Visit) {
        self.visits[1..].iter().for_each(|visit| self.open.insert(visit.place));
        self.free.remove(last.place);
        while last.place != SINGLE {
            self.pair(last.wanted_by.0, last.place);
            last = self.visits[last.wanted_by.1 as usize];
        }
    }

    #[inline(always)]
    fn pair(&mut self, human: u32, place: usize) {
        let rank = self.rank(place);
        self.holders[rank] = human;
        self.partners[human as usize] = place;
    }

    #[inline(always)]
    fn rank(&self, place: usize) -> usize {
        let (word, bit) = (place / WORD_BITS, place % WORD_BITS);
        (self.ranks[word] + (self.predicted.words[word] & ((1 << bit) - 1)).count_ones()) as usize
    }
}
