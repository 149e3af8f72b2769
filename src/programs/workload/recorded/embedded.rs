//! The recordings that the binary carries. `data/README.md` says how each was made.

use std::sync::{Arc, LazyLock};

use super::Source;
use crate::programs::recording::Recording;
use crate::workload::Recipe;

macro_rules! embedded {
    ($name:literal, $description:literal) => {
        Recipe {
            name: $name,
            description: $description,
            build: |shape| {
                static SOURCE: LazyLock<Arc<Source>> = LazyLock::new(|| {
                    let bytes =
                        include_bytes!(concat!("../../../../data/recordings/", $name, ".cmr"));
                    Source::new(Recording::embedded(bytes).expect("the tests play it"))
                });
                super::build(&SOURCE, shape)
            },
        }
    };
}

pub(in crate::programs::workload) const ALL: &[Recipe] = &[
    embedded!("cache", "A real LRU cache over several collections: it lives on refinement"),
    embedded!("sparse", "The same cache, large and often collected: a root or two on a dirty card"),
    embedded!("concurrent", "Many real threads on Java's concurrent collections"),
    embedded!("compiler", "The real javac over several collections: mostly young stores"),
    embedded!("database", "The real H2 database over several collections"),
];
