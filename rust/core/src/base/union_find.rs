//! Disjoint sets of `0..len`, each named by its smallest member.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::strips::ranges;
use crate::base::tasks::offsets;
use crate::{Context, Result};

pub struct UnionFind {
    links: Vec<u32>,
}

impl UnionFind {
    pub fn new(len: usize) -> Self {
        Self { links: (0..len as u32).collect() }
    }

    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.links[member as usize] != member {
            let grandparent = self.links[self.links[member as usize] as usize];
            self.links[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Unites two members' sets, and tells whether they were apart.
    #[inline]
    pub fn unite(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.links[a.max(b) as usize] = a.min(b);
        a != b
    }

    /// Numbers the sets from 1 in the order of their names; sets not `counted` get 0.
    pub fn into_labels(self, counted: impl Fn(usize) -> bool) -> Vec<i32> {
        let mut labels = vec![0; self.links.len()];
        let mut count = 0;
        for (member, &link) in self.links.iter().enumerate() {
            if link as usize != member {
                labels[member] = labels[link as usize];
            } else if counted(member) {
                count += 1;
                labels[member] = count;
            }
        }
        labels
    }
}

/// The same for many threads at once. A link only ever moves to a smaller member of its set, so
/// they may race without changing the sets or their names.
pub struct SharedUnionFind {
    links: Vec<AtomicU32>,
}

impl SharedUnionFind {
    pub fn new(len: usize, context: &Context) -> Self {
        Self { links: context.tabulate(len, |member| AtomicU32::new(member as u32)) }
    }

    #[inline]
    pub fn find(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.links[member as usize].load(Relaxed);
            let grandparent = self.links[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.links[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    #[inline]
    pub fn unite(&self, mut a: u32, mut b: u32) {
        loop {
            (a, b) = (self.find(a), self.find(b));
            let (low, high) = (a.min(b), a.max(b));
            let link = &self.links[high as usize];
            if a == b || link.compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }

    /// Numbers the sets from 1 in the order of their names.
    pub fn into_labels(self, context: &Context) -> Result<Vec<i32>> {
        const IS_LABEL: u32 = 1 << 31;
        let (links, step) = (&self.links, context.task_size(self.links.len()));
        let names = context.map(ranges(links.len(), step), |members| {
            let members = members.start as u32..members.end as u32;
            let mut names = Vec::new();
            for member in members {
                let name = self.find(member);
                links[member as usize].store(name, Relaxed);
                names.extend((name == member).then_some(name));
            }
            names
        })?;
        context.for_each(
            names.iter().zip(offsets(names.iter().map(Vec::len))),
            |(names, before)| {
                for (&name, label) in names.iter().zip(before as u32 + 1..) {
                    links[name as usize].store(IS_LABEL | label, Relaxed);
                }
            },
        )?;
        Ok(context.tabulate(links.len(), |member| {
            let mut link = links[member].load(Relaxed);
            while link & IS_LABEL == 0 {
                link = links[link as usize].load(Relaxed);
            }
            (link ^ IS_LABEL) as i32
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_are_numbered_by_their_smallest_member() {
        let mut sets = UnionFind::new(5);
        assert!(sets.unite(4, 1) && sets.unite(3, 0) && !sets.unite(1, 4));
        assert_eq!(sets.into_labels(|member| member != 2), [1, 2, 0, 1, 2]);
    }
}
