//! A largest one-to-one matching between two sets of pixels, of which the smaller *seeks*.
//!
//! The nearest pairs are matched first. Short augmenting paths then make the matching a
//! largest one. The graph is never built: a pixel's neighbours are read off a bitmap, a tile
//! of the disc at a time.
//!
//! In a large image, one search for a path could cover much of it, and so could the next. So
//! searches are cut short, and what they leave is settled all at once, by [`pushing`].

mod pushing;

use fearless_simd::prelude::*;

use super::bitmap::{Bitmap, Pixels};
use super::disc::Disc;
use crate::{Context, Result};

/// Stands for the partner of a pixel that has none.
const SINGLE: usize = 0;

/// Ranks distances for the queue: exactly up to 8 pixels, and in eighths of a pixel beyond.
#[inline(always)]
fn step_of(squared_distance: u64) -> usize {
    if squared_distance <= 64 {
        squared_distance as usize
    } else {
        (8.0 * (squared_distance as f32).sqrt()) as usize
    }
}

/// Calls `visit` with the two places of each pair, in the order of the `sets`.
#[inline(always)]
pub fn for_each_pair<S: Simd>(
    simd: S,
    disc: &Disc,
    sets: [&Pixels; 2],
    context: &Context,
    mut visit: impl FnMut([usize; 2]),
) -> Result<()> {
    // A search ends the sooner, the more there is to find.
    let is_turned = sets[1].count < sets[0].count;
    let [seeking, sought] = if is_turned { [sets[1], sets[0]] } else { sets };
    let mut matcher = Matcher::new(simd, disc, seeking, sought);
    matcher.run(context)?;
    for (&seeker, partner) in matcher.seekers.iter().zip(matcher.partners) {
        if partner != SINGLE {
            visit(if is_turned { [partner, seeker] } else { [seeker, partner] });
        }
    }
    Ok(())
}

/// A sought pixel that a search has reached, and whose holder would need another.
#[derive(Clone, Copy)]
struct Visit {
    place: usize,
    /// The seeker that wants it, and the index of the visit that stands for that one.
    wanted_by: (u32, u32),
}

struct Matcher<'a, S> {
    simd: S,
    disc: &'a Disc,
    seeking: &'a Pixels,
    /// Their places.
    seekers: &'a [usize],
    sought: &'a Pixels,
    /// The sought pixels that nobody holds.
    free: Bitmap,
    /// The place of each seeker's partner, or [`SINGLE`].
    partners: Vec<usize>,
    /// By rank, the seeker that holds each sought pixel that is not free.
    holders: Vec<u32>,
    /// The sought pixels that a search may still pass through.
    open: Bitmap,
    /// For each step of distance, seekers and the partners that they would like.
    queue: Vec<Vec<(u32, usize)>>,
    visits: Vec<Visit>,
    /// The step between the visits that go ahead in a search.
    stride: usize,
}

impl<'a, S: Simd> Matcher<'a, S> {
    #[inline(always)]
    fn new(simd: S, disc: &'a Disc, seeking: &'a Pixels, sought: &'a Pixels) -> Self {
        let seekers = seeking.places();
        Self {
            simd,
            disc,
            seeking,
            seekers,
            sought,
            free: sought.bitmap.clone(),
            partners: vec![SINGLE; seekers.len()],
            holders: vec![0; sought.count],
            open: disc.layout.blank(),
            queue: vec![Vec::new(); step_of(disc.squared_radius) + 1],
            visits: Vec::new(),
            stride: (disc.squared_radius.isqrt() as usize / 4).max(1),
        }
    }

    #[inline(always)]
    fn run(&mut self, context: &Context) -> Result<()> {
        let mut single = self.match_nearest_first(context)?;
        for budget in [context.grain / 8, context.grain / 2] {
            self.open.words.copy_from_slice(&self.sought.bitmap.words);
            let mut is_settled = true;
            for &seeker in &single {
                context.check()?;
                is_settled &= self.augment(seeker, budget);
            }
            if is_settled {
                return Ok(());
            }
            single.retain(|&seeker| self.partners[seeker as usize] == SINGLE);
        }
        self.push_and_relabel(context)
    }

    /// Returns the seekers whose every possible partner went to another.
    #[inline(always)]
    fn match_nearest_first(&mut self, context: &Context) -> Result<Vec<u32>> {
        for (seeker, &centre) in (0..).zip(self.seekers) {
            context.check()?;
            self.bid(seeker, centre);
        }
        let mut outbid = Vec::new();
        for step in 0..self.queue.len() {
            while let Some((seeker, place)) = self.queue[step].pop() {
                context.check()?;
                if self.free.contains(place) {
                    self.free.remove(place);
                    self.pair(seeker, place);
                } else if !self.bid(seeker, self.seekers[seeker as usize]) {
                    outbid.push(seeker);
                }
            }
        }
        Ok(outbid)
    }

    /// Queues a seeker for the nearest free one, and tells whether there is any.
    #[inline(always)]
    fn bid(&mut self, seeker: u32, centre: usize) -> bool {
        let nearest = self.disc.nearest(self.simd, &self.free, centre);
        if let Some((squared_distance, place)) = nearest {
            self.queue[step_of(squared_distance)].push((seeker, place));
        }
        nearest.is_some()
    }

    /// Finds `root` a partner by moving few others. Returns false if it gives up at the `budget`.
    ///
    /// What a failed search has visited leads to no free pixel, now or later, so it stays closed.
    /// So does what one that gave up has visited, until the next round.
    #[inline(always)]
    fn augment(&mut self, root: u32, budget: usize) -> bool {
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
            let seeker = match self.visits[current].place {
                SINGLE => root,
                place => self.holders[self.sought.rank(place)],
            };
            let (centre, wanted_by) = (self.seekers[seeker as usize], (seeker, current as u32));
            for patch in &self.disc.patches {
                for place in self.disc.places(self.simd, patch, &self.open, centre) {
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

    /// Gives a free pixel to the seeker that wants it, whose partner goes to the one before.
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
    fn pair(&mut self, seeker: u32, place: usize) {
        let rank = self.sought.rank(place);
        self.holders[rank] = seeker;
        self.partners[seeker as usize] = place;
    }
}
