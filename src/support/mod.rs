//! What all of the command shares, and none of it particular to collectors.

pub(crate) mod input;
pub(crate) mod memory;
pub(crate) mod statistics;
pub(crate) mod text;
