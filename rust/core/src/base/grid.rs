//! Indexing helpers for arrays of pixels.

use std::borrow::Cow;

use ndarray::{ArrayView, Dimension};

use crate::{Result, ensure};

/// The elements in row-major order, copied only if the view is laid out otherwise.
pub fn row_major<'a, T: Copy, D: Dimension>(view: ArrayView<'a, T, D>) -> Cow<'a, [T]> {
    if let Some(values) = view.to_slice() {
        return Cow::Borrowed(values);
    }
    let mut values = Vec::with_capacity(view.len());
    for row in view.rows() {
        match row.to_slice() {
            Some(row) => values.extend_from_slice(row),
            None => values.extend(row),
        }
    }
    Cow::Owned(values)
}

/// Views an image of one column as one row. Its elements keep their order and their neighbours,
/// and a kernel pays its cost for each row only once.
pub fn column_as_row<T, D: Dimension>(mut view: ArrayView<T, D>) -> ArrayView<T, D> {
    if let [.., _, 1] = view.shape() {
        view.swap_axes(view.ndim() - 2, view.ndim() - 1);
    }
    view
}

/// Checks that an array has elements, and few enough for `i32` labels and `u32` indices.
pub fn ensure_indexable(name: &str, shape: &[usize]) -> Result<()> {
    let size: usize = shape.iter().product();
    ensure!(size > 0, "{name} is empty: its shape is {shape:?}");
    ensure!(size < 1 << 30, "{name} has 2^30 elements or more: its shape is {shape:?}");
    Ok(())
}

/// Folds an index into `0..len` by mirroring, repeating the edge: `-1` is `0`.
#[inline]
pub fn mirror(index: isize, len: usize) -> usize {
    if (0..len as isize).contains(&index) {
        return index as usize;
    }
    let folded = index.rem_euclid(2 * len as isize) as usize;
    folded.min(2 * len - 1 - folded)
}

/// Calls `visit` with the flat index of each element that shares a face with element `index`.
#[inline]
pub fn for_each_neighbour<const N: usize>(
    shape: [usize; N],
    index: usize,
    mut visit: impl FnMut(usize),
) {
    let (mut stride, mut rest) = (1, index);
    for len in shape.into_iter().rev() {
        let position = rest % len;
        if position > 0 {
            visit(index - stride);
        }
        if position + 1 < len {
            visit(index + stride);
        }
        stride *= len;
        rest /= len;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirror_repeats_the_edge_at_any_distance() {
        let folded: Vec<_> = (-5..7).map(|index| mirror(index, 2)).collect();
        assert_eq!(folded, [0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1]);
    }

    #[test]
    fn a_corner_has_one_neighbour_per_long_axis() {
        let mut found = vec![];
        for_each_neighbour([1, 2, 3], 5, |index| found.push(index));
        assert_eq!(found, [4, 2]);
    }
}
