//! The recordings that the binary carries. `data/README.md` says how each was made.

use crate::workload::Recipe;

pub(in crate::workload) const ALL: &[Recipe] = &[];
