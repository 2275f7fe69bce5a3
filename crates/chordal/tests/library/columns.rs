//! The column engine of the examples.

#![allow(unsafe_code, reason = "the engine calls the code that it has compiled")]

#[path = "../../examples/columns/engine.rs"]
mod engine;
#[path = "../../examples/columns/sales.rs"]
mod sales;

use crate::support::{LEVELS, compiler, options};
use chordal::{Arch, Compiler, Cpu, Emit, Jit, Level};
use engine::Column::{self, F64, I32, I64};

/// The answer to each of the example's queries, computed row by row.
fn answers(table: &[Column]) -> [Vec<Column>; 4] {
    let [I32(quantity), I32(day), I64(customer), F64(price)] = table else { panic!("the table has changed") };
    let rows = || 0..price.len();
    let in_spring = || rows().filter(|&row| (59..151).contains(&day[row]));
    let revenue = in_spring().fold(0.0, |sum, row| sum + price[row] * f64::from(quantity[row]));
    let wealthy = || rows().filter(|&row| price[row] > 900.0).map(|row| customer[row]);
    [
        vec![F64(vec![revenue]), I64(vec![in_spring().count() as i64])],
        vec![I64(vec![wealthy().min().unwrap_or(i64::MAX)]), I64(vec![wealthy().max().unwrap_or(i64::MIN)])],
        vec![F64(rows().map(|row| if quantity[row] > 40 { price[row] * 0.75 } else { price[row] }).collect())],
        vec![
            I32(rows().map(|row| quantity[row] * 12).collect()),
            I64(rows().map(|row| customer[row] + i64::from(day[row])).collect()),
        ],
    ]
}

#[test]
fn queries_give_the_right_rows_of_tables_of_any_length() {
    for level in LEVELS {
        let jit = Jit::new(compiler(level)).unwrap();
        for rows in [0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 67, 1000] {
            let table = sales::table(rows);
            for ((sql, query), answer) in sales::queries().iter().zip(answers(&table)) {
                assert_eq!(engine::run(&jit, query, &table).unwrap(), answer, "{sql}, {rows} rows, {level:?}");
            }
        }
    }
}

#[test]
fn each_query_is_one_vectorised_loop() {
    for (arch, cpu) in [(Arch::X86_64, Some(Cpu::X86_64V3)), (Arch::Aarch64, None)] {
        for (sql, query) in sales::queries() {
            let mut options = options(Level::O2);
            options.cpu = cpu;
            options.remarks = true;
            let mut compiler = Compiler::new(options).unwrap();
            let (module, _) = engine::compile(arch, &query, &sales::table(0)).unwrap();
            compiler.compile(module, Emit::Object).unwrap();
            let remarks = compiler.report().remarks();
            assert!(matches!(remarks, [only] if only.is_vectorized), "{sql} for {arch}: {remarks:?}");
        }
    }
}
