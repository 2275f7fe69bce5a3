//! What a pass tells the driver.

/// What a pass did to its function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Nothing,
    /// The function has the form that it had, and there is nothing new to fold.
    Tidy,
    /// The function has the form that the pass's row names, and nodes need not be folded or unique.
    Graph,
}

impl Change {
    pub fn graph_if(changed: bool) -> Change {
        if changed { Change::Graph } else { Change::Nothing }
    }

    pub fn tidy_if(changed: bool) -> Change {
        if changed { Change::Tidy } else { Change::Nothing }
    }
}
