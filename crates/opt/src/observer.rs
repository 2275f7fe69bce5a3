//! Shows functions to a tool as they go through the passes.

use crate::Settings;
use crate::analyses::Analyses;
use crate::context::Context;
use crate::simplify::Simplifier;
use chordal_ir::{Function, Symbol};
use std::fmt::Debug;
use std::sync::atomic::Ordering;

/// Is shown the functions that it watches, on the threads that optimise them.
pub trait Observer: Debug + Send + Sync {
    fn watches(&self, pass: &str, function: Symbol) -> bool;

    /// The function passes the verifier.
    fn after(&self, pass: &'static str, function: &Function);
}

/// A loose function is shown as a copy, rebuilt with all the optional parts of `simplify` left out.
pub(crate) fn show(context: &Context, pass: &'static str, function: &Function, is_loose: bool) {
    let Some(observer) = context.settings.observer.as_ref().filter(|it| it.watches(pass, function.symbol)) else {
        return;
    };
    if !is_loose {
        return observer.after(pass, function);
    }
    let (mut copy, settings) = (function.clone(), &Settings { only_required: true, ..Settings::default() });
    // Looking must not use up the rewrites of a bisection, which runs on one thread.
    let limit = context.facts.rewrites_left.as_ref().map(|left| (left, left.load(Ordering::Relaxed)));
    Simplifier::default().run(&mut Analyses::default(), &Context { settings, ..*context }, &mut copy);
    limit.inspect(|(left, before)| left.store(*before, Ordering::Relaxed));
    observer.after(pass, &copy);
}
