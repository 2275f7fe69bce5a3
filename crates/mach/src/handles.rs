//! The handles by which an instruction names the entries of its function's tables, and places in its code.

/// An entry of [`Function::sets`](crate::Function::sets).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetId(pub u8);

impl SetId {
    pub const EMPTY: SetId = SetId(0);
}

chordal_base::handle! {
    /// A piece of the frame: a variable or a spill slot.
    pub struct Slot = "slot"
}

chordal_base::handle! {
    /// An entry of [`Function::constants`](crate::Function::constants).
    pub struct ConstantId = "const"
}

chordal_base::handle! {
    /// An entry of [`Function::tables`](crate::Function::tables).
    pub struct TableId = "table"
}

chordal_base::handle! {
    /// A place in a function's code. The label of a block has the block's number.
    pub struct Label = "L"
}
