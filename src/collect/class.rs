//! Objects whose shape is known to the compiler, so that an access need not load their header.

use std::marker::PhantomData;

use super::layout::Shape;
use super::object::Object;

/// A shape with a name, as a class is in compiled code.
///
/// ```
/// use cardmark::collect::{Class, Collector, Config, Shape};
///
/// struct Node;
///
/// impl Class for Node {
///     const SHAPE: Shape = Shape::new(1, 4).linking(1);
/// }
///
/// let collector: Collector = Collector::new(&Config::default())?;
/// collector.mutator().enter(|scope| {
///     let (object, scope) = scope.allocate(Node::SHAPE)?;
///     let node = scope.prove::<Node>(object).expect("it has that shape");
///     scope.set_link(node, 0, Some(node));
///     // No header is loaded for either call.
///     scope.write(scope.link(node, 0).expect("it was just set"), 0, 7);
///     assert_eq!(scope.read(object, 0), 7);
///     Ok(())
/// })?;
/// # Ok::<(), cardmark::Error>(())
/// ```
pub trait Class {
    /// The shape of each instance.
    const SHAPE: Shape;
}

/// An [`Object`] that has been [proved](super::Scope::prove) to have the shape of `C`.
pub struct Instance<'s, C> {
    object: Object<'s>,
    class: PhantomData<fn(C) -> C>,
}

impl<'s, C> Instance<'s, C> {
    /// The caller knows that `object` has the shape of `C`.
    #[inline(always)]
    pub(super) fn new(object: Object<'s>) -> Self {
        Self { object, class: PhantomData }
    }

    /// The object, as a value to store or to compare.
    #[inline(always)]
    pub fn object(self) -> Object<'s> {
        self.object
    }
}

impl<C> Clone for Instance<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C> Copy for Instance<'_, C> {}

/// What a scope's accesses take: an [`Object`], whose header they check an index against, or an
/// [`Instance`], whose class they do.
pub trait Holder: Sealed {}

pub trait Sealed: Copy {
    const SHAPE: Option<Shape>;

    fn header(self) -> u32;
}

impl Holder for Object<'_> {}

impl Sealed for Object<'_> {
    const SHAPE: Option<Shape> = None;

    #[inline(always)]
    fn header(self) -> u32 {
        self.word()
    }
}

impl<C: Class> Holder for Instance<'_, C> {}

impl<C: Class> Sealed for Instance<'_, C> {
    const SHAPE: Option<Shape> = Some(C::SHAPE);

    #[inline(always)]
    fn header(self) -> u32 {
        self.object.word()
    }
}
