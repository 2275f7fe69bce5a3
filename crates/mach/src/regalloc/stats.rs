//! What allocation added to the code.

use std::fmt;
use std::ops::AddAssign;

/// A number of places in the code, and how often they are expected to run for one call of their function.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub count: u64,
    pub weighted: f64,
}

impl Tally {
    #[inline]
    pub(super) fn add(&mut self, count: u32, frequency: f32) {
        self.count += u64::from(count);
        self.weighted += f64::from(count) * f64::from(frequency);
    }
}

macro_rules! stats {
    ($($(#[$doc:meta])* $field:ident $label:literal,)*) => {
        /// The figures of one function, or the sum for several.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Stats {
            $($(#[$doc])* pub $field: Tally,)*
        }

        impl Stats {
            /// Each figure with its name.
            pub fn rows(&self) -> impl Iterator<Item = (&'static str, Tally)> {
                [$(($label, self.$field)),*].into_iter()
            }
        }

        impl AddAssign for Stats {
            fn add_assign(&mut self, other: Stats) {
                $(self.$field.count += other.$field.count;
                self.$field.weighted += other.$field.weighted;)*
            }
        }
    };
}

stats! {
    spills "spills",
    /// Loads of stack parameters included.
    reloads "reloads",
    /// Reloads that became the memory operand of their user.
    folded_reloads "folded reloads",
    /// Every instruction that makes a recomputable value, its first included.
    recomputed "recomputed values",
    spilled_phis "spilled phis",
    copies "copies",
    swaps "swaps",
    /// Parallel moves that take a value from one register to another.
    perms "perms",
    /// The summed sizes of the perms.
    perm_moves "perm moves",
    perm_cycles "perm cycles",
    perm_chains "perm chains",
    /// Moves from one slot to another: the summed sizes of the MemPerms.
    slot_moves "slot-to-slot moves",
    split_edges "split edges",
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<20}{:>10}{:>18}", "", "count", "weighted")?;
        self.rows()
            .try_for_each(|(name, Tally { count, weighted })| writeln!(f, "{name:<20}{count:>10}{weighted:>18.1}"))
    }
}
