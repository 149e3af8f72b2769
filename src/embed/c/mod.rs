//! The entry points of `include/cardmark.h`, which documents them. A Rust JIT may call them too.
//!
//! # Safety
//! Each pointer is null or is what the header says, and no handle is used after its end. The
//! runtime's callbacks and memory keep the header's rules.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the header has both")]

mod config;
mod errors;
mod heap;
mod pause;
mod thread;

pub use config::*;
pub use errors::*;
pub use heap::*;
pub use pause::*;
pub use thread::*;
