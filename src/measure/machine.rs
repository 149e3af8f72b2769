//! The machine and the build behind a result file.

use std::thread;

use serde_json::{Value, json};

use crate::ScanPath;

/// The cores that this process may use.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) fn describe() -> Value {
    json!({
        "cores": cores(),
        "arch": std::env::consts::ARCH,
        "scan_path": ScanPath::fastest().name(),
        "version": env!("CARGO_PKG_VERSION"),
        "debug_build": cfg!(debug_assertions),
    })
}
