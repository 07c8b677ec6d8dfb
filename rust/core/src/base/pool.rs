//! Sorting in parallel, and merging what parallel tasks have found by key.

use std::ops::RangeInclusive;

use crate::base::strips::ranges;
use crate::{Context, Result};

/// Lists that are each sorted by a key.
pub struct SortedLists<'a, T, K> {
    /// Each list that is not empty, with its first and last key.
    spans: Vec<(u64, u64, &'a [T])>,
    key: K,
}

impl<'a, T: Copy + Send + Sync, K: Fn(&T) -> u64 + Sync> SortedLists<'a, T, K> {
    pub fn new(lists: &'a [Vec<T>], key: K) -> Self {
        let span = |list: &'a Vec<T>| Some((key(list.first()?), key(list.last()?), &list[..]));
        Self { spans: lists.iter().filter_map(span).collect(), key }
    }

    /// Appends the elements with some `keys`, list by list.
    pub fn gather(&self, keys: RangeInclusive<u64>, into: &mut Vec<T>) {
        let (low, high) = keys.into_inner();
        // Lists from different parts of an image have few keys in common, so most need no search.
        for (.., list) in self.spans.iter().filter(|span| span.0 <= high && span.1 >= low) {
            let rest = &list[list.partition_point(|element| (self.key)(element) < low)..];
            into.extend(rest.iter().take_while(|element| (self.key)(element) <= high));
        }
    }

    /// Merges the lists into consecutive pieces of one, and maps those. The elements with one key
    /// lie in one piece, in the order of the lists.
    pub fn merge<U: Send>(
        &self,
        finish: impl Fn(Vec<T>) -> U + Sync,
        context: &Context,
    ) -> Result<Vec<U>> {
        const SAMPLES_PER_PIECE: usize = 4;
        let piece_size = 2 * context.batch_size(self.spans.iter().map(|span| span.2.len()).sum());
        // An odd step meets each list at another place, so that the sample has keys of all sizes.
        let step = (piece_size / SAMPLES_PER_PIECE) | 1;
        let (mut sample, mut next) = (Vec::new(), 0);
        for (.., list) in &self.spans {
            while next < list.len() {
                sample.push((self.key)(&list[next]));
                next += step;
            }
            next -= list.len();
        }
        sample.sort_unstable();
        let mut bounds: Vec<_> = sample.into_iter().step_by(SAMPLES_PER_PIECE).collect();
        bounds.dedup();
        context.map(0..bounds.len(), |index| {
            let low = if index == 0 { 0 } else { bounds[index] };
            let mut piece = Vec::new();
            self.gather(low..=bounds.get(index + 1).map_or(u64::MAX, |next| next - 1), &mut piece);
            piece.sort_by_key(&self.key);
            finish(piece)
        })
    }
}

/// [`SortedLists::merge`] for a stable sort of what `element` gives for each index below `len`.
pub fn sort<T: Copy + Send + Sync, U: Send>(
    len: usize,
    element: impl Fn(usize) -> Option<T> + Sync,
    key: impl Fn(&T) -> u64 + Sync,
    finish: impl Fn(Vec<T>) -> U + Sync,
    context: &Context,
) -> Result<Vec<U>> {
    let lists = context.map(ranges(len, 2 * context.batch_size(len)), |indices| {
        let mut list: Vec<_> = indices.filter_map(&element).collect();
        list.sort_by_key(&key);
        list
    })?;
    SortedLists::new(&lists, &key).merge(finish, context)
}
