//! Imports point one way, in the core and in its bindings.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may use those before it.
const LAYERS: [&str; 7] =
    ["base", "image", "partition", "tree", "contours", "methods", "benchmark"];

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_under(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn no_layer_uses_a_later_one() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    for root in [here.join("src"), here.join("../bindings/src")] {
        for file in files_under(root.clone()).iter().filter(|file| !file.ends_with("lib.rs")) {
            let top = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap());
            let rank = LAYERS.iter().position(|&layer| top.with_extension("") == Path::new(layer));
            let rank = rank.unwrap_or_else(|| panic!("{file:?} is in no layer"));
            let text = fs::read_to_string(file).unwrap();
            for start in ["crate::", "hierseg_core::"] {
                for rest in text.split(start).skip(1) {
                    // A group, as in `crate::{a::b, c}`, may name several layers.
                    let end = if rest.starts_with('{') { ';' } else { ':' };
                    let paths = rest.split([end, ';']).next().unwrap();
                    let mut names = paths.split(|c: char| !c.is_alphanumeric() && c != '_');
                    let later = names.find(|name| LAYERS[rank + 1..].contains(name));
                    assert_eq!(later, None, "{file:?} uses a later layer");
                }
            }
        }
    }
}
