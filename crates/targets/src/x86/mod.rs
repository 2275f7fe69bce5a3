//! The x86 back end. x86-64 and i686 are two modes of one instruction table.

mod families;
pub mod modifiers;
pub mod regs;
pub mod row;
pub mod table;
