// The levels of a hierarchy, with the corrections made on the page. Leaves are numbered from 1,
// and 0 is masked out. Each join names two leaves. A level maps each leaf to its label.

class Levels {
  edits = []; // each has the `leaves` that it merges or, if it `discards`, leaves out

  constructor(nLeaves, joins, objectOf) {
    Object.assign(this, { nLeaves, joins, objectOf });
  }

  // Makes the first joins, until so many regions are left.
  cut(nRegions) {
    const groups = this.#edited();
    let nJoins = 0;
    for (; groups.count > nRegions && 2 * nJoins < this.joins.length; nJoins++) {
      groups.join(this.joins[2 * nJoins], this.joins[2 * nJoins + 1]);
    }
    return { ...groups.numbered(() => true), nJoins };
  }

  // What was merged is an object too.
  objects() {
    const groups = this.#edited();
    const firstLeaves = [];
    this.objectOf.forEach((object, leaf) => {
      if (object && groups.find(leaf)) groups.join(leaf, (firstLeaves[object] ??= leaf));
    });
    const merged = new Set(this.edits.flatMap((edit) => edit.leaves));
    return groups.numbered((leaf) => this.objectOf[leaf] || merged.has(leaf));
  }

  #edited() {
    const groups = new Groups(this.nLeaves);
    const discarded = this.edits.filter((edit) => edit.discards).flatMap((edit) => edit.leaves);
    discarded.forEach((leaf) => groups.drop(leaf));
    for (const { leaves } of this.edits) leaves.forEach((leaf) => groups.join(leaf, leaves[0]));
    return groups;
  }
}

// Disjoint sets, each named after its first leaf. Nothing joins a leaf that was dropped.
class Groups {
  constructor(nLeaves) {
    this.parents = Int32Array.from({ length: nLeaves + 1 }, (_, leaf) => leaf);
    this.count = nLeaves;
  }

  find(leaf) {
    const { parents } = this;
    while (parents[leaf] !== leaf) leaf = parents[leaf] = parents[parents[leaf]];
    return leaf;
  }

  drop(leaf) {
    this.parents[leaf] = 0;
    this.count--;
  }

  join(first, second) {
    const [a, b] = [this.find(first), this.find(second)];
    if (a === b || !a || !b) return;
    this.parents[Math.max(a, b)] = Math.min(a, b);
    this.count--;
  }

  numbered(isShown) {
    const labels = new Int32Array(this.parents.length);
    const members = [[]];
    for (let leaf = 1; leaf < labels.length; leaf++) {
      const first = this.find(leaf);
      if (!first || !isShown(leaf)) continue;
      labels[leaf] = first === leaf ? members.push([]) - 1 : labels[first];
      members[labels[leaf]].push(leaf);
    }
    return { labels, members, count: members.length - 1 };
  }
}
