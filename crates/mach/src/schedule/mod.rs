//! Reorders a block where that pays. The order that selection gives is good, so nearly everything stays put.
//!
//! ```text
//! next = IMUL power, n          mix = XOR mix, power
//! mix = XOR mix, power    =>    next = IMUL power, n    ; may now have the register of `power`
//! ```

mod pressure;
mod updates;

use crate::{Function, Machine};

/// The block scheduler.
#[derive(Default)]
pub struct Scheduler {
    pressure: pressure::ListScheduler,
    updates: updates::Updates,
}

impl Scheduler {
    pub fn schedule(&mut self, machine: &Machine, function: &mut Function) {
        self.pressure.run(machine, function);
        self.updates.sink(machine, function);
    }
}
