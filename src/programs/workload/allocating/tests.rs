//! Each workload's own check passes on its heap, and fails once that is damaged.

use super::*;
use crate::barrier::{Design, Fenceless};
use crate::collect::{Collection, Collector};

#[test]
fn each_check_notices_a_changed_word() {
    let collected = Collected { young: Some(1 << 20), ..Collected::UNSET };
    let shape = Shape { mutators: 1, sources: Some(1), collected, ..crate::workload::tests::SHAPE };
    for recipe in ALL.iter().filter(|recipe| recipe.name != "churn-large") {
        let workload = (recipe.build)(&shape).unwrap();
        let allocating = workload.allocating().unwrap();
        let collector = Collector::behind(Design::of::<Fenceless>(), &allocating.config).unwrap();
        let mut mutator = collector.mutator();
        let mut programs =
            mutator.enter(|scope| allocating.start::<Fenceless>(scope, &shape)).unwrap();
        for _ in 0..3000 {
            mutator.enter(|scope| programs[0].operate(scope, 64)).unwrap();
        }
        collector.collect(Collection::Full).unwrap();
        let mut check = || mutator.enter(|scope| programs[0].check(scope));
        check().unwrap();

        let objects = collector.whitebox().walk().unwrap();
        let victim = objects.iter().rfind(|object| object.shape.data_words() > 1).unwrap();
        let data = victim.address + 8 + 4 * victim.shape.references() as u64;
        collector.whitebox().overwrite(data, u32::MAX).unwrap();
        assert!(matches!(check(), Err(Error::Corrupt(_))), "{}", recipe.name);
    }
}
