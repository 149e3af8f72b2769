//! Shapes that are proved once, and the links that keep the proof.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cardmark::collect::{Class, Collection};

use super::*;

struct Cell;

impl Class for Cell {
    const SHAPE: Shape = Shape::new(2, 8).linking(1);
}

/// The message of the panic that `misuse` must end in. It gets a cell and a plain object like it.
fn refusal(misuse: impl FnOnce(&mut Scope<'_>, &Root, &Root)) -> String {
    let collector = collector(16, 4);
    let [cell, plain] = [Cell::SHAPE, Shape::new(2, 8)].map(|shape| allocate(&collector, shape));
    run(&collector, |scope| {
        let panic = catch_unwind(AssertUnwindSafe(|| misuse(scope, &cell, &plain))).unwrap_err();
        assert_eq!(scope.load(cell.get(scope).unwrap(), 0), None);
        let text = panic.downcast_ref::<String>().cloned();
        Ok(text.unwrap_or_else(|| panic.downcast_ref::<&str>().unwrap().to_string()))
    })
}

#[test]
fn only_the_very_shape_is_proved() {
    let collector = collector(16, 4);
    let others = [(2, 8, 0), (2, 8, 2), (3, 8, 1), (2, 12, 1), (2, 4 * (1 << 16 | 2), 0)];
    let others =
        others.map(|(references, bytes, links)| Shape::new(references, bytes).linking(links));
    for shape in others.into_iter().chain([Cell::SHAPE]) {
        let root = allocate(&collector, shape);
        run(&collector, |scope| {
            let object = root.get(scope).unwrap();
            assert_eq!(scope.shape(object), shape);
            assert_eq!(scope.prove::<Cell>(object).is_some(), shape == Cell::SHAPE, "{shape:?}");
            Ok(())
        });
    }
}

#[test]
fn no_call_puts_another_shape_into_a_link() {
    let refusals = [
        refusal(|scope, cell, plain| scope.store(cell.get(scope).unwrap(), 0, plain.get(scope))),
        refusal(|scope, cell, plain| {
            let cell = scope.prove::<Cell>(cell.get(scope).unwrap()).unwrap();
            scope.store(cell, 0, plain.get(scope));
        }),
        refusal(|scope, cell, plain| {
            _ = scope.compare_exchange(cell.get(scope).unwrap(), 0, None, plain.get(scope));
        }),
        refusal(|scope, _, plain| _ = scope.try_allocate(Cell::SHAPE, &[plain.get(scope)], &[])),
        refusal(|scope, cell, plain| {
            scope.store(plain.get(scope).unwrap(), 0, plain.get(scope));
            scope.copy(plain, 0..2, cell, 0);
        }),
    ];
    assert!(refusals.iter().all(|text| text.contains("link")), "{refusals:?}");
}

#[test]
fn an_instance_checks_indices_against_its_class() {
    let with_cell = |access: fn(&Scope<'_>, cardmark::collect::Instance<'_, Cell>)| {
        refusal(|scope, cell, _| access(scope, scope.prove(cell.get(scope).unwrap()).unwrap()))
    };
    assert!(with_cell(|scope, cell| _ = scope.link(cell, 1)).contains("link"));
    assert!(with_cell(|scope, cell| scope.set_link(cell, 1, None)).contains("link"));
    assert!(with_cell(|scope, cell| _ = scope.load(cell, 2)).contains("reference"));
    assert!(with_cell(|scope, cell| scope.write(cell, 2, 0)).contains("data word"));
}

#[test]
fn a_chain_of_links_survives_every_kind_of_collection() {
    let (collector, len) = (collector(64, 4), 20_000);
    let head = collector.root();
    run(&collector, |scope| {
        for number in 0..len {
            scope.reserve(Cell::SHAPE.size() + NODE.size())?;
            let node = scope.try_allocate(NODE, &[], &[number]);
            head.set(
                scope,
                scope.try_allocate(Cell::SHAPE, &[head.get(scope), node], &[0, number]),
            );
        }
        Ok(())
    });
    for kind in [Collection::Young, Collection::Full] {
        collector.collect(kind).unwrap();
        run(&collector, |scope| {
            let first = scope.prove::<Cell>(head.get(scope).unwrap());
            let cells = std::iter::successors(first, |&cell| scope.link(cell, 0));
            let numbers =
                cells.map(|it| (scope.read(it, 1), scope.read(scope.load(it, 1).unwrap(), 0)));
            assert!(numbers.eq((0..len).rev().map(|number| (number, number))));
            Ok(())
        });
    }
}
