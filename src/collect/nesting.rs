//! Keeps a thread from using two collectors' scopes at once.
//!
//! An object does not name its heap, so one collector's could otherwise be stored into another's.
//! Objects cannot leave their thread, which makes a check on entry enough.

use std::cell::Cell;

use crate::Result;
use crate::ground::error::require;

#[cfg(cardmark_loom)]
loom::thread_local!(static IS_IN_SCOPE: Cell<bool> = Cell::default());
#[cfg(not(cardmark_loom))]
thread_local!(static IS_IN_SCOPE: Cell<bool> = const { Cell::new(false) });

/// Puts back, when dropped, whether the thread was in a scope.
pub(super) struct Nesting(bool);

impl Nesting {
    pub(super) fn enter() -> Result<Self> {
        let nesting = Self::set(true);
        require!(!nesting.0, "this thread is inside another collector's scope");
        Ok(nesting)
    }

    /// For while the scope is borrowed mutably, so that none of its objects exists.
    pub(super) fn suspend() -> Self {
        Self::set(false)
    }

    fn set(is_in_scope: bool) -> Self {
        Self(IS_IN_SCOPE.with(|cell| cell.replace(is_in_scope)))
    }
}

impl Drop for Nesting {
    fn drop(&mut self) {
        IS_IN_SCOPE.with(|cell| cell.set(self.0));
    }
}
