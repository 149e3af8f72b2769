//! A mutator's reference to an object.

use std::marker::PhantomData;
use std::num::NonZeroU32;

use crate::sync::Ordering;

/// A reference to an object, for use with the scope that it borrows.
///
/// Nothing moves while it lives, since it cannot be kept across a poll or an allocation:
///
/// ```compile_fail,E0502
/// # use cardmark::collect::{Root, Scope};
/// fn stale(scope: &mut Scope<'_>, root: &Root) {
///     let object = root.get(scope);
///     scope.poll();
///     root.set(scope, object);
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Object<'s> {
    word: NonZeroU32,
    scope: PhantomData<&'s *const ()>,
}

const _: () = assert!(size_of::<Option<Object<'_>>>() == 4 && align_of::<Object<'_>>() == 4);

impl Object<'_> {
    #[inline(always)]
    pub(super) fn from_word(word: u32) -> Option<Self> {
        NonZeroU32::new(word).map(Self::at)
    }

    #[inline(always)]
    pub(super) fn at(word: NonZeroU32) -> Self {
        Self { word, scope: PhantomData }
    }

    #[inline(always)]
    pub(super) fn to_word(object: Option<Self>) -> u32 {
        object.map_or(0, |object| object.word.get())
    }

    #[inline(always)]
    pub(crate) fn word(self) -> u32 {
        self.word.get()
    }
}

/// The ordering of every store of a reference.
#[inline(always)]
pub(super) fn publishing() -> Ordering {
    fault!(PublishedUnordered => return Ordering::Relaxed);
    // Release pairs with the Acquire in `Scope::{load, compare_exchange, copy}` and `Root::get`.
    Ordering::Release
}
