//! Tests of the targets.

mod oracle;
mod x86_table;
