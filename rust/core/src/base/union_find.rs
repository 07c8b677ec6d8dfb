//! Disjoint sets of `0..len`, each named by its smallest member.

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
