//! Outliving Ctrl-C, to keep what there is and clean up.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use signal_hook::consts::SIGXFSZ;
use signal_hook::{flag, iterator};

pub(crate) struct Signals {
    caught: RefCell<iterator::Signals>,
    have_come: Cell<bool>,
}

impl Signals {
    pub fn new(caught: iterator::Signals) -> Result<Rc<Self>> {
        // A file past the user's limit is then an error, as on a full disk.
        flag::register(SIGXFSZ, Arc::default())?;
        Ok(Rc::new(Self { caught: caught.into(), have_come: false.into() }))
    }

    pub fn have_come(&self) -> bool {
        let is_pending = self.caught.borrow_mut().pending().next().is_some();
        self.have_come.update(|before| before || is_pending);
        self.have_come.get()
    }
}
