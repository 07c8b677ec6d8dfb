//! Covering, Rand index and variation of information at each level of a hierarchy.
//!
//! Pixels are read once. The overlap table of each level is that of the level below, with the
//! entries of merged regions added up.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::base::grid::row_major;
use crate::base::pairs::{Pair, ensure_pairs};
use crate::base::union_find::UnionFind;
use crate::partition::labels::count_labels;
use crate::{Context, Result, ensure};

/// The pixels whose runs are found together, a bit for each.
const SCAN: usize = 64;

pub struct RegionScores {
    /// A row for each level: the covering of people's regions by the result's, the covering of
    /// the result's by people's, the Rand index, and the variation of information in bits.
    pub levels: Array2<f64>,
    /// For each label of each person in turn, the most that one region of any level adds to the
    /// covering.
    pub best_covers: Vec<f64>,
}

/// Scores the partitions of `basins` that the first `cuts[k]` joins give. Label 0 is a region
/// like any other, which no join reaches.
pub fn region_scores(
    basins: ArrayView2<i32>,
    joins: &[Pair],
    cuts: &[usize],
    people: &[ArrayView2<i32>],
    context: &Context,
) -> Result<RegionScores> {
    let n_basins = count_labels(basins)?;
    ensure_pairs(joins, n_basins)?;
    ensure!(cuts.is_sorted() && cuts.last() <= Some(&joins.len()), "cuts must rise among joins");
    ensure!(!people.is_empty(), "there must be a segmentation to compare with");
    ensure!(people.iter().all(|map| map.dim() == basins.dim()), "label maps must have one shape");
    let labels = row_major(basins);
    let mut tables: Vec<_> = (people.par_iter())
        .map(|&person| dispatch!(context.level, _ => Overlaps::new(&labels, person, context)))
        .collect::<Result<_>>()?;
    let mut regions = Regions::new(n_basins + 1, &tables[0]);
    let mut levels: Vec<[f64; 4]> = Vec::new();
    let mut n_joined = 0;
    for run in cuts.chunk_by(|a, b| a == b) {
        context.check()?;
        regions.join(&joins[n_joined..run[0]]);
        n_joined = run[0];
        levels.extend(vec![score_level(&mut regions, &mut tables, labels.len() as f64); run.len()]);
    }
    let total = (labels.len() * people.len()) as f64;
    let humans = tables.iter().flat_map(|table| &table.humans);
    let best_covers = humans.map(|human| human.best_cover / total).collect();
    Ok(RegionScores { levels: levels.into(), best_covers })
}

/// The result's regions at one level. Each is named by its least basin label.
struct Regions {
    sets: UnionFind,
    names: Vec<u32>,
    areas: Vec<u32>,
    /// Each region's best intersection over union with anyone's region.
    best_overlaps: Vec<f64>,
    /// Zeros, between uses as a place to add up one row of a table.
    sums: Vec<u32>,
}

impl Regions {
    fn new(n_labels: usize, table: &Overlaps) -> Self {
        let mut areas = vec![0; n_labels];
        for &(region, count) in table.humans.iter().flat_map(|human| &human.shared) {
            areas[region as usize] += count;
        }
        Self {
            sets: UnionFind::new(n_labels),
            names: (0..n_labels as u32).collect(),
            areas,
            best_overlaps: vec![0.0; n_labels],
            sums: vec![0; n_labels],
        }
    }

    fn join(&mut self, joins: &[Pair]) {
        for join in joins {
            let [a, b] = join.map(|leaf| self.sets.find(leaf + 1));
            if self.sets.unite(a, b) {
                self.areas[a.min(b) as usize] += std::mem::take(&mut self.areas[a.max(b) as usize]);
            }
        }
        self.names.retain(|&region| self.areas[region as usize] > 0);
    }

    /// Leaves one entry for each of the present regions.
    fn pool(&mut self, shared: &mut Vec<(u32, u32)>) {
        shared.retain_mut(|(region, count)| {
            *region = self.sets.find(*region);
            self.sums[*region as usize] += *count;
            self.sums[*region as usize] == *count
        });
        for (region, count) in shared {
            *count = std::mem::take(&mut self.sums[*region as usize]);
        }
    }
}

/// One region that a person drew.
#[derive(Clone, Default)]
struct HumanRegion {
    area: u32,
    /// The result's regions that it meets, and in how many pixels.
    shared: Vec<(u32, u32)>,
    best_cover: f64,
}

impl HumanRegion {
    #[inline(always)]
    fn add(&mut self, region: u32, count: u32) {
        self.area += count;
        self.shared.push((region, count));
    }
}

/// The sparse table of overlaps between one person's regions and the result's.
struct Overlaps {
    humans: Vec<HumanRegion>,
}

impl Overlaps {
    /// Makes an entry for each run of pixels; the first level pools them.
    #[inline(always)]
    fn new(basins: &[i32], person: ArrayView2<i32>, context: &Context) -> Result<Self> {
        let mut humans = vec![HumanRegion::default(); count_labels(person)? + 1];
        let labels: &[i32] = &row_major(person);
        for (labels, basins) in labels.chunks(SCAN).zip(basins.chunks(SCAN)) {
            context.check()?;
            // Finding all ends of runs before visiting any avoids a branch at each pixel.
            let mut ends = 1_u64 << (labels.len() - 1);
            for x in 0..labels.len().min(basins.len()) - 1 {
                ends |= u64::from((labels[x] != labels[x + 1]) | (basins[x] != basins[x + 1])) << x;
            }
            let mut start = 0;
            while ends != 0 {
                let end = ends.trailing_zeros() + 1;
                humans[labels[start as usize] as usize]
                    .add(basins[start as usize] as u32, end - start);
                (start, ends) = (end, ends & (ends - 1));
            }
        }
        humans.retain(|human| human.area > 0);
        Ok(Self { humans })
    }
}

/// Sums of `n * n` and of `n * log2(n)` over the sizes of a partition's parts.
#[derive(Default)]
struct Moments {
    squares: f64,
    logs: f64,
}

impl Moments {
    fn add(&mut self, size: u32) {
        let size = f64::from(size);
        self.squares += size * size;
        self.logs += size * size.log2();
    }
}

fn score_level(regions: &mut Regions, tables: &mut [Overlaps], n_pixels: f64) -> [f64; 4] {
    let n_people = tables.len() as f64;
    let [mut ours, mut theirs, mut joint] = <[Moments; 3]>::default();
    let mut covered = 0.0;
    for human in tables.iter_mut().flat_map(|table| &mut table.humans) {
        regions.pool(&mut human.shared);
        theirs.add(human.area);
        let mut best = 0.0_f64;
        for &(region, count) in &human.shared {
            joint.add(count);
            let union = human.area + regions.areas[region as usize] - count;
            let overlap = f64::from(count) / f64::from(union);
            best = best.max(overlap);
            let best_of_region = &mut regions.best_overlaps[region as usize];
            *best_of_region = best_of_region.max(overlap);
        }
        let cover = best * f64::from(human.area);
        covered += cover;
        human.best_cover = human.best_cover.max(cover);
    }
    let mut covered_back = 0.0;
    for &region in &regions.names {
        let area = regions.areas[region as usize];
        ours.add(area);
        covered_back +=
            f64::from(area) * std::mem::take(&mut regions.best_overlaps[region as usize]);
    }
    let disagreements = ours.squares + (theirs.squares - 2.0 * joint.squares) / n_people;
    let information = ours.logs + (theirs.logs - 2.0 * joint.logs) / n_people;
    [
        covered / (n_pixels * n_people),
        covered_back / n_pixels,
        1.0 - disagreements / (n_pixels * (n_pixels - 1.0)).max(1.0),
        information.max(0.0) / n_pixels,
    ]
}
