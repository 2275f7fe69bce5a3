//! Runs queries on a million rows of sales: `cargo run --release -p chordal --example columns`.

#![allow(unsafe_code, reason = "it calls the code that it has compiled")]

mod engine;
mod sales;

use chordal::{Compiler, Error, Jit, Options};
use engine::Column;
use std::time::Instant;

fn main() -> Result<(), Error> {
    let jit = Jit::new(Compiler::new(Options::default())?)?;
    let table = sales::table(1_000_000);
    for (sql, query) in sales::queries() {
        let start = Instant::now();
        let result = engine::run(&jit, &query, &table)?;
        println!("{sql}\n    compiled and run in {:.1?}; the last row is", start.elapsed());
        for column in &result {
            match column {
                Column::I32(rows) => println!("    {}", rows[rows.len() - 1]),
                Column::I64(rows) => println!("    {}", rows[rows.len() - 1]),
                Column::F64(rows) => println!("    {}", rows[rows.len() - 1]),
            }
        }
    }
    Ok(())
}
