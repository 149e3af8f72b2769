//! Keeping a type parameter from being coerced.

use std::marker::PhantomData;

/// For the barrier or protocol that a type's unsafe code relies on. Even a `'static` type can be a
/// subtype of another, as `fn(&u8)` is of `fn(&'static u8)`, and the two can name different
/// protocols. A coercion would then give one protocol's tables to the other's steps.
///
/// ```compile_fail,E0308
/// # use cardmark::{Pipeline, barrier::*, heap::*};
/// # struct Tagged<T>(T);
/// # impl<T: 'static> Barrier for Tagged<T> {
/// #     const NAME: &'static str = "";
/// #     const DESCRIPTION: &'static str = "";
/// #     type Protocol = Off;
/// #     fn after_store(_: &mut Marker<'_, Off>, _: Slot, _: Ref) -> Exit { Exit::Null }
/// #     fn after_copy(_: &mut Marker<'_, Off>, _: Slots) {}
/// # }
/// fn coerce(it: Pipeline<Tagged<fn(&u8)>>) -> Pipeline<Tagged<fn(&'static u8)>> {
///     it
/// }
/// ```
///
/// ```compile_fail,E0308
/// # use cardmark::barrier::Marker;
/// fn coerce<'a>(it: Marker<'a, fn(&u8)>) -> Marker<'a, fn(&'static u8)> {
///     it
/// }
/// ```
pub(crate) type Invariant<T> = PhantomData<fn(T) -> T>;
