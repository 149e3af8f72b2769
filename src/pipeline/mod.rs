//! The pipeline. A store travels through a `barrier` into the `queue`, and `refine` has its
//! `protocol` `scan` it into a `remset`. Users hold `handles`, and `verify` checks the outcome.

pub mod barrier;
pub(crate) mod handles;
pub mod protocol;
pub(crate) mod queue;
pub(crate) mod refine;
pub mod remset;
pub(crate) mod scan;
pub mod verify;
