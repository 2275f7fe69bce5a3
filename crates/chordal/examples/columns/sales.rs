//! A table of made-up sales, and some queries on it.

use super::engine::{Column, Expr, Fold, Query};
use chordal::{Binary, Comparison};

const QUANTITY: Expr = Expr::Column(0);
const DAY: Expr = Expr::Column(1);
const CUSTOMER: Expr = Expr::Column(2);
const PRICE: Expr = Expr::Column(3);

/// Prices are whole quarters, so that their sum is the same in any order.
pub fn table(rows: usize) -> Vec<Column> {
    let scattered = |limit: usize| (0..rows).map(move |row| (row.wrapping_mul(2_654_435_761) >> 7) % limit);
    vec![
        Column::I32(scattered(50).map(|quantity| quantity as i32 + 1).collect()),
        Column::I32(scattered(365).map(|day| day as i32).collect()),
        Column::I64(scattered(100_003).map(|customer| customer as i64 * 1_000_003).collect()),
        Column::F64(scattered(3_989).map(|quarters| quarters as f64 / 4.0).collect()),
    ]
}

pub fn queries() -> [(&'static str, Query); 4] {
    let apply = |op, x, y| Expr::Binary(op, Box::new([x, y]));
    let test = |relation, x, y| Expr::Compare(relation, Box::new([x, y]));
    let in_spring =
        apply(Binary::And, test(Comparison::Ge, DAY, Expr::Int(59)), test(Comparison::Lt, DAY, Expr::Int(151)));
    let rebated = apply(Binary::Mul, PRICE, Expr::Float(0.75));
    let is_bulk = test(Comparison::Gt, QUANTITY, Expr::Int(40));
    [
        (
            "SELECT sum(price * quantity), count(*) WHERE day >= 59 AND day < 151",
            Query::Aggregate {
                folds: vec![(Fold::Sum, apply(Binary::Mul, PRICE, QUANTITY)), (Fold::Sum, Expr::Int(1))],
                filter: in_spring,
            },
        ),
        (
            "SELECT min(customer), max(customer) WHERE price > 900",
            Query::Aggregate {
                folds: vec![(Fold::Min, CUSTOMER), (Fold::Max, CUSTOMER)],
                filter: test(Comparison::Gt, PRICE, Expr::Int(900)),
            },
        ),
        (
            "SELECT CASE WHEN quantity > 40 THEN price * 0.75 ELSE price END",
            Query::Project(vec![Expr::Case(Box::new([is_bulk, rebated, PRICE]))]),
        ),
        (
            "SELECT quantity * 12, customer + day",
            Query::Project(vec![apply(Binary::Mul, QUANTITY, Expr::Int(12)), apply(Binary::Add, CUSTOMER, DAY)]),
        ),
    ]
}
