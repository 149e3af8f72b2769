//! What can go wrong.

use std::io;

/// The result of a fallible call into the library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call into the library failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A heap's shape or a pipeline's options break a rule or a limit, which the text names.
    #[error("{0}")]
    Invalid(String),
    /// An address cannot be a slot or a value.
    #[error("address {address} {problem}")]
    Address {
        /// The offset from the heap's start, in bytes.
        address: u64,
        /// The rule that it breaks.
        problem: &'static str,
    },
    /// The call would wait for its own thread.
    #[error(
        "this thread is already inside a mutator's scope or a pause, and would wait for itself"
    )]
    Reentered,
    /// A mutator's scope ended in a panic since the last pause. Its cards are still pending.
    #[error("a mutator panicked")]
    MutatorPanicked,
    /// Refinement panicked, so the sets may lack entries from now on.
    #[error("refinement panicked, so the remembered sets are incomplete")]
    RefinementPanicked,
    /// A collected heap has no room for an object. The heap is unharmed.
    #[error("out of memory: the heap has no room for an object of {bytes} bytes")]
    OutOfMemory {
        /// The object's size, or `u64::MAX` if it is larger.
        bytes: u64,
    },
    /// A collection was asked for while the white-box API blocks or holds it.
    #[error("{0} is blocked")]
    Blocked(&'static str),
    /// A collected heap failed a check. The text says what is wrong, and where.
    #[error("the heap is corrupt: {0}")]
    Corrupt(String),
    /// The operating system refused address space or a thread.
    #[error("cannot {action}")]
    System {
        /// What was asked for.
        action: String,
        /// The refusal.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn no_thread(source: io::Error) -> Self {
        Self::System { action: "start a thread".to_owned(), source }
    }
}

/// Fails with [`Error::Invalid`] unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
