//! Tests of the targets.

mod oracle;
mod riscv_table;
mod x86_table;
