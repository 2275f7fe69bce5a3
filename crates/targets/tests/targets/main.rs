//! Tests of the targets.

mod aarch64_table;
mod legalize;
mod oracle;
mod riscv_table;
mod x86_table;
