//! Parallel loops. Their tasks follow from the data alone, so no result depends on the threads.
//!
//! The loops can also time themselves. A loop's *slack* is its processor time less that of its
//! longest task: the time that unlimited cores would save.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cpu_time::ThreadTime;
use ndarray::{Array, Dimension, IntoDimension};
use rayon::prelude::*;

use crate::{Context, Result};

/// A large loop is cut into about this many tasks, which keeps 64 cores evenly busy.
const TASKS: usize = 256;

/// How the loops of a call run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// On the current rayon pool.
    Parallel,
    /// On the calling thread.
    Serial,
    /// On the calling thread, adding to [`slack`] what the pool could have shared out.
    Timed,
}

static SLACK_NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// The slack of all [`Schedule::Timed`] loops so far. Only one of them may run at a time.
pub fn slack() -> Duration {
    Duration::from_nanos(SLACK_NANOSECONDS.load(Relaxed))
}

/// Measures the longest chain of some work: its processor time less its slack.
struct ChainClock {
    time: ThreadTime,
    slack: Duration,
}

impl ChainClock {
    fn start() -> Self {
        Self { time: ThreadTime::now(), slack: slack() }
    }

    /// The chain since the start or the last lap.
    fn lap(&mut self) -> Duration {
        let before = std::mem::replace(self, Self::start());
        self.time.duration_since(before.time).saturating_sub(self.slack - before.slack)
    }
}

fn add_slack(time: Duration) {
    SLACK_NANOSECONDS.fetch_add(time.as_nanos() as u64, Relaxed);
}

impl Context {
    /// The elements for each task of a loop over `len` light ones, such as pixels.
    pub fn task_size(&self, len: usize) -> usize {
        len.div_ceil(TASKS).max(self.grain)
    }

    /// The same for heavy elements, such as the nodes or edges of a graph.
    pub fn batch_size(&self, len: usize) -> usize {
        len.div_ceil(TASKS).max(self.grain.div_ceil(16))
    }

    /// Runs a task for each item, and returns their outcomes in order.
    pub fn try_map<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        // Slots hide the types from `each_index`, so that rayon's loop is compiled only once.
        let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
        self.each_index(slots.len(), &|index| {
            let (item, outcome) = &mut *slots[index].lock().expect("one task locks it");
            *outcome = item.take().map(|item| self.check().and_then(|()| task(item)));
        });
        let outcomes = slots.into_iter().map(|slot| slot.into_inner().ok().and_then(|slot| slot.1));
        outcomes.map(|outcome| outcome.expect("every task has run")).collect()
    }

    fn each_index(&self, count: usize, task: &(dyn Fn(usize) + Sync)) {
        match self.schedule {
            Schedule::Parallel => (0..count).into_par_iter().with_max_len(1).for_each(task),
            Schedule::Serial => (0..count).for_each(task),
            Schedule::Timed => {
                let mut clock = ChainClock::start();
                let (mut total, mut longest) = (Duration::ZERO, Duration::ZERO);
                for index in 0..count {
                    task(index);
                    let chain = clock.lap();
                    (total, longest) = (total + chain, longest.max(chain));
                }
                add_slack(total - longest);
            }
        }
    }

    /// [`Context::try_map`] for tasks that cannot fail. The loop still can be interrupted.
    pub fn map<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> U + Sync,
    ) -> Result<Vec<U>> {
        self.try_map(items, |item| Ok(task(item)))
    }

    pub fn for_each<T: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) + Sync,
    ) -> Result<()> {
        self.map(items, task).map(drop)
    }

    /// Runs two tasks, and returns their outcomes.
    pub fn join<A: Send, B: Send>(
        &self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        match self.schedule {
            Schedule::Parallel => rayon::join(first, second),
            Schedule::Serial => (first(), second()),
            Schedule::Timed => {
                let mut clock = ChainClock::start();
                let (first, one, second, other) = (first(), clock.lap(), second(), clock.lap());
                add_slack(one.min(other));
                (first, second)
            }
        }
    }

    /// The value of `element` at each index below `len`.
    pub fn tabulate<T: Send>(&self, len: usize, element: impl Fn(usize) -> T + Sync) -> Vec<T> {
        self.tabulate_by(self.batch_size(len), len, element)
    }

    /// `vec![value; len]`, written by all the threads.
    pub fn filled<T: Copy + Send + Sync>(&self, len: usize, value: T) -> Vec<T> {
        const BLOCK: usize = 64;
        let per_task = (4 * self.task_size(len)).div_ceil(BLOCK);
        let blocks = self.tabulate_by(per_task, len.div_ceil(BLOCK), |_| [value; BLOCK]);
        let mut values = blocks.into_flattened();
        values.truncate(len);
        values
    }

    /// A row-major array of zeros, written by all the threads.
    pub fn zeros<T: Copy + Default + Send + Sync, D: Dimension>(
        &self,
        shape: impl IntoDimension<Dim = D>,
    ) -> Array<T, D> {
        let shape = shape.into_dimension();
        let values = self.filled(shape.size(), T::default());
        Array::from_shape_vec(shape, values).expect("one value an element")
    }

    fn tabulate_by<T: Send>(
        &self,
        per_task: usize,
        len: usize,
        element: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        match self.schedule {
            Schedule::Parallel => {
                (0..len).into_par_iter().with_min_len(per_task).map(&element).collect()
            }
            Schedule::Serial => (0..len).map(element).collect(),
            Schedule::Timed => {
                let mut clock = ChainClock::start();
                let (values, time) = ((0..len).map(element).collect(), clock.lap());
                add_slack(time - time / (len / per_task).max(1) as u32);
                values
            }
        }
    }

    /// Converts the elements of some lists, and joins them end to end.
    pub fn concat<T: Sync, U: Copy + Default + Send + Sync>(
        &self,
        lists: &[Vec<T>],
        convert: impl Fn(&T) -> U + Sync,
    ) -> Result<Vec<U>> {
        let mut joined = self.filled(lists.iter().map(Vec::len).sum(), U::default());
        let places = split_by_lengths(&mut joined, lists.iter().map(Vec::len));
        self.for_each(places.zip(lists), |(places, list)| {
            places.iter_mut().zip(list).for_each(|(place, element)| *place = convert(element));
        })?;
        Ok(joined)
    }
}

/// Cuts consecutive pieces off a slice, which must be long enough.
pub fn split_by_lengths<T>(
    mut values: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |len| values.split_off_mut(..len).expect("enough values"))
}

/// The sum of the `counts` before each, and at last that of all.
pub fn offsets(counts: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut total = 0;
    let ends = counts.into_iter().map(|count| {
        total += count;
        total
    });
    std::iter::once(0).chain(ends).collect()
}
