//! Merging what parallel tasks have found, by key.

use crate::{Context, Result};

/// Merges lists that are each sorted by `key` into consecutive pieces of one sorted list.
///
/// The first element with a key `absorb`s the others, in the order of the lists.
pub fn pool<T: Copy + Send + Sync>(
    lists: &[Vec<T>],
    key: impl Fn(&T) -> u64 + Sync,
    absorb: impl Fn(&mut T, &T) + Sync,
    context: &Context,
) -> Result<Vec<Vec<T>>> {
    const SAMPLES_PER_PIECE: usize = 4;
    let piece_size = 2 * context.batch_size(lists.iter().map(Vec::len).sum());
    let step = piece_size.div_ceil(SAMPLES_PER_PIECE);
    let (mut sample, mut next) = (Vec::new(), 0);
    for list in lists {
        while next < list.len() {
            sample.push(key(&list[next]));
            next += step;
        }
        next -= list.len();
    }
    sample.sort_unstable();
    let mut bounds: Vec<_> = sample.into_iter().step_by(SAMPLES_PER_PIECE).collect();
    bounds.dedup();
    // Lists from different parts of an image have few keys in common, so most need no search.
    let spans = lists.iter().filter_map(|list| Some((key(list.first()?), key(list.last()?), list)));
    let spans: Vec<_> = spans.collect();
    context.map(0..bounds.len(), |index| {
        let low = if index == 0 { 0 } else { bounds[index] };
        let high = bounds.get(index + 1).map_or(u64::MAX, |next| next - 1);
        let mut piece = Vec::new();
        for &(_, _, list) in spans.iter().filter(|&&(first, last, _)| first <= high && last >= low)
        {
            let rest = &list[list.partition_point(|element| key(element) < low)..];
            piece.extend(rest.iter().take_while(|element| key(element) <= high));
        }
        piece.sort_by_key(&key);
        piece.dedup_by(|later, first| {
            let is_same = key(later) == key(first);
            if is_same {
                absorb(first, later);
            }
            is_same
        });
        piece.shrink_to_fit();
        piece
    })
}
