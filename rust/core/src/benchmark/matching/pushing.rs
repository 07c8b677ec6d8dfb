//! Completes a matching whose augmenting paths are long, by push and relabel (Goldberg and
//! Kennedy 1995). The paths share one measure of the way to a free pixel, so none needs a search.
//!
//! A sought pixel's *level* is at most the number of seekers who must move to free it.

use std::collections::VecDeque;

use fearless_simd::prelude::*;

use super::{Matcher, SINGLE};
use crate::{Context, Result};

const CUT_OFF: u32 = u32::MAX;
/// Levels drift from the truth, so they are measured afresh after a push for so many pixels.
const PIXELS_PER_PUSH: usize = 8;

/// A seeker without a partner, and a level below which it has no neighbour.
type Single = (u32, u32);

impl<S: Simd> Matcher<'_, S> {
    #[inline(always)]
    pub(super) fn push_and_relabel(&mut self, context: &Context) -> Result<()> {
        let mut levels = vec![0; self.sought.count];
        loop {
            let mut singles = self.measure_levels(&mut levels, context)?;
            if singles.is_empty() {
                return Ok(());
            }
            for _ in 0..=self.sought.count / PIXELS_PER_PUSH {
                context.check()?;
                let Some(single) = singles.pop_front() else { break };
                singles.extend(self.displace(single, &mut levels));
            }
        }
    }

    /// Makes the levels exact, and returns the singles that can get a partner, the farthest first.
    #[inline(always)]
    fn measure_levels(&self, levels: &mut [u32], context: &Context) -> Result<VecDeque<Single>> {
        levels.fill(CUT_OFF);
        let mut front = VecDeque::from_iter(self.free.places().into_iter().map(|place| (place, 0)));
        let (mut open, mut singles) = (self.seeking.bitmap.clone(), VecDeque::new());
        while let Some((centre, level)) = front.pop_front() {
            context.check()?;
            levels[self.sought.rank(centre)] = level;
            for patch in &self.disc.patches {
                for place in self.disc.places(self.simd, patch, &open, centre) {
                    open.remove(place);
                    let seeker = self.seeking.rank(place);
                    match self.partners[seeker] {
                        SINGLE => singles.push_front((seeker as u32, level)),
                        partner => front.push_back((partner, level + 1)),
                    }
                }
            }
        }
        Ok(singles)
    }

    /// Gives a seeker its lowest neighbour, and returns the one who held that.
    #[inline(always)]
    fn displace(&mut self, (seeker, floor): Single, levels: &mut [u32]) -> Option<Single> {
        let (mut best, mut lowest, mut second) = (SINGLE, CUT_OFF, CUT_OFF);
        let centre = self.seekers[seeker as usize];
        // The way down most often starts at the disc's rim.
        'scan: for patch in self.disc.patches.iter().rev() {
            for place in self.disc.places(self.simd, patch, &self.sought.bitmap, centre) {
                let level = levels[self.sought.rank(place)];
                second = second.min(level.max(lowest));
                (best, lowest) = if level < lowest { (place, level) } else { (best, lowest) };
                if level <= floor {
                    second = level;
                    break 'scan;
                }
            }
        }
        let rank = (lowest != CUT_OFF).then(|| self.sought.rank(best))?;
        let holder = (!self.free.contains(best)).then_some(self.holders[rank]);
        levels[rank] = second.saturating_add(1);
        self.free.remove(best);
        self.pair(seeker, best);
        self.partners[holder? as usize] = SINGLE;
        Some((holder?, lowest - 1))
    }
}
