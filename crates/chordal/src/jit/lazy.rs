//! Functions that are compiled on their first call.
//!
//! The entry of such a function leads to a thunk, which runs the host's callback and then goes wherever the entry leads.
//! One thread runs the callback, and the others that call meanwhile wait for it.

use super::Jit;
use super::names::{Key, Name, Names};
use crate::Error;
use chordal_output::jit::Thunk;
use std::sync::{Arc, PoisonError};
use std::thread::{self, ThreadId};

type Callback = Box<dyn FnMut(&Jit) -> Result<(), Error> + Send>;

pub(super) struct Lazy {
    /// It stays until the name is freed, since a thread may still be on its way through.
    thunk: Thunk,
    /// Taken while it runs.
    callback: Option<Callback>,
    running_on: Option<ThreadId>,
}

impl Names {
    /// Whether the next call of a function goes to its callback.
    pub fn is_waiting(&self, name: &[u8]) -> bool {
        let destination = || Some(self.get(name)?.entry()?.destination());
        self.lazy.get(name).is_some_and(|lazy| destination() == Some(lazy.thunk.address()))
    }
}

impl Jit {
    /// Has the next call of a function run `compile`, which must [add](Jit::add), [install](Jit::install) or
    /// [activate](Jit::activate) a body for it. The call then goes on in that body. The function has its
    /// [`address`](Jit::address) at once, and modules may call it. If it has a body already, that runs no new call.
    ///
    /// `compile` runs on the caller's thread and stack. Other threads that call the function wait for it. If it panics,
    /// the panic unwinds through the caller, and the next call runs it again. If it fails or defines no body, the
    /// call has nowhere to go, and the process ends with a message.
    pub fn define_lazy(
        &self,
        name: &str,
        compile: impl FnMut(&Jit) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let (jit, key) = (Arc::downgrade(&self.0), Key::from(name.as_bytes()));
        let own_key = key.clone();
        let thunk = Thunk::new(move || match jit.upgrade() {
            Some(shared) => Jit(shared).first_call(&own_key),
            None => give_up(&own_key, "its JIT has been dropped"),
        })?;
        let mut names = self.names();
        let entry = names.declare(name)?;
        let lazy = names.lazy.entry(key).or_insert(Lazy { thunk, callback: None, running_on: None });
        let earlier = lazy.callback.replace(Box::new(compile));
        entry.lead_to(Some(lazy.thunk.address()));
        drop(names);
        drop(earlier);
        Ok(())
    }

    /// Where a call that has come to the thunk of `name` goes on.
    fn first_call(&self, name: &[u8]) -> usize {
        let mut names = self.names();
        while names.is_waiting(name) {
            let lazy = names.lazy.get_mut(name).expect("the function is waiting");
            if lazy.running_on == Some(thread::current().id()) {
                give_up(name, "its callback has called it");
            } else if lazy.running_on.is_some() {
                names = self.0.callback_ended.wait(names).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let Some(callback) = lazy.callback.take() else { give_up(name, "its callback has not defined it") };
            lazy.running_on = Some(thread::current().id());
            drop(names);
            Running { jit: self, name, callback: Some(callback) }.run();
            names = self.names();
        }
        match names.get(name) {
            Some(Name::Function(function)) => function.entry.destination(),
            _ => give_up(name, "it has been freed"),
        }
    }
}

/// A callback that is running. However that ends, the threads that wait are woken.
struct Running<'a> {
    jit: &'a Jit,
    name: &'a [u8],
    /// Put back if it unwinds.
    callback: Option<Callback>,
}

impl Running<'_> {
    fn run(mut self) {
        if let Some(Err(error)) = self.callback.as_mut().map(|callback| callback(self.jit)) {
            give_up(self.name, &error.to_string());
        }
        self.callback = None;
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(lazy) = self.jit.names().lazy.get_mut(self.name) {
            lazy.running_on = None;
            lazy.callback = lazy.callback.take().or_else(|| self.callback.take());
        }
        self.jit.0.callback_ended.notify_all();
    }
}

fn give_up(name: &[u8], cause: &str) -> ! {
    eprintln!("chordal: cannot compile `{}` on its first call: {cause}", String::from_utf8_lossy(name));
    std::process::abort()
}
