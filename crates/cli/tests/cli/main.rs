//! Tests of the command, and of the programs that it makes.

mod programs;
mod qbe;
