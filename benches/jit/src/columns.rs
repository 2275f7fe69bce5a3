//! Kernels as a query engine emits them: one scalar loop over a batch of rows. Each gets the addresses of its columns
//! and the number of rows.

use crate::front::{Front, Function, Op, Region, Test, Type, Value};
use crate::kernels::{Kernel, numbers};

const ROWS: usize = 2048;
const GROUPS: usize = 64;

pub const KERNELS: [Kernel; 5] = [
    Kernel { name: "filtered sum", body: filtered_sum, prepare: run_filtered_sum },
    Kernel { name: "projection", body: projection, prepare: run_projection },
    Kernel { name: "min and max", body: extremes, prepare: run_extremes },
    Kernel { name: "selection", body: selection, prepare: run_selection },
    Kernel { name: "group by", body: group_by, prepare: run_group_by },
];

type F<'a> = dyn Front + 'a;

fn columns<const COUNT: usize>(f: &mut F) -> ([Value; COUNT], Value) {
    let table = f.param(0);
    (std::array::from_fn(|at| f.field(Type::Pointer, table, at as i64)), f.param(1))
}

fn compare(f: &mut F, test: Test, value: Value, constant: i64) -> Value {
    let constant = f.int(Type::I32, constant);
    f.compare(test, value, constant)
}

fn integers(seed: u64, limit: i64) -> Vec<i32> {
    numbers(seed, ROWS, limit).map(|number| number as i32).collect()
}

fn run<const COUNT: usize>(kernel: Function, mut columns: [*const u8; COUNT]) -> i64 {
    kernel(columns.as_mut_ptr().cast(), ROWS as i64, 0)
}

/// `select sum(price * discount) where day >= 365 and day < 730 and quantity < 24`, without a branch.
fn filtered_sum(f: &mut F) {
    let ((columns, rows), sum) = (columns::<4>(f), f.variable_from(Type::I64, 0));
    f.for_each(rows, |f, row| {
        let [day, quantity, price, discount] = columns.map(|it| f.load_element(Region::Input, Type::I32, it, row));
        let tests = [(Test::Ge, day, 365), (Test::Lt, day, 730), (Test::Lt, quantity, 24)];
        let tests = tests.map(|(test, value, constant)| compare(f, test, value, constant));
        let passes = tests.into_iter().reduce(|a, b| f.binary(Op::And, a, b)).unwrap();
        let [price, discount] = [price, discount].map(|value| f.widen(value));
        let (product, zero) = (f.binary(Op::Mul, price, discount), f.int(Type::I64, 0));
        let term = f.select(passes, product, zero);
        f.update(sum, Op::Add, term);
    });
    f.ret_variable(sum);
}

fn run_filtered_sum() -> Box<dyn FnMut(Function)> {
    let columns = [(1, 2000), (2, 50), (3, 100_000), (4, 11)].map(|(seed, limit)| integers(seed, limit));
    let rows = (0..ROWS).map(|row| columns.each_ref().map(|column| i64::from(column[row])));
    let expected = rows.filter(|row| (365..730).contains(&row[0]) && row[1] < 24).map(|row| row[2] * row[3]).sum();
    Box::new(move |kernel| assert_eq!(run(kernel, columns.each_ref().map(|it| it.as_ptr().cast())), expected))
}

/// `select price * (1 - discount) * (1 + tax)`.
fn projection(f: &mut F) {
    let ([price, discount, tax, result], rows) = columns(f);
    f.for_each(rows, |f, row| {
        let [price, discount, tax] = [price, discount, tax].map(|it| f.load_element(Region::Input, Type::F64, it, row));
        let one = f.float(1.0);
        let (kept, taxed) = (f.binary(Op::FloatSub, one, discount), f.binary(Op::FloatAdd, one, tax));
        let net = f.binary(Op::FloatMul, price, kept);
        let (gross, address) = (f.binary(Op::FloatMul, net, taxed), f.element(result, Type::F64, row));
        f.store(Region::Output, address, gross);
    });
    f.ret(rows);
}

fn run_projection() -> Box<dyn FnMut(Function)> {
    let [price, discount, tax] =
        [1, 2, 3].map(|seed| numbers(seed, ROWS, 100).map(|it| it as f64 / 100.0).collect::<Vec<_>>());
    let (mut result, mut row) = (vec![0.0; ROWS], 0);
    Box::new(move |kernel| {
        row = (row + 1) % ROWS;
        result[row] = -1.0;
        run(kernel, [price.as_ptr(), discount.as_ptr(), tax.as_ptr(), result.as_mut_ptr()].map(|it| it.cast()));
        assert_eq!(result[row], price[row] * (1.0 - discount[row]) * (1.0 + tax[row]));
    })
}

/// `select max(x) - min(x)`.
fn extremes(f: &mut F) {
    let ([column], rows) = columns(f);
    let [least, most] = [i32::MAX, 0].map(|start| f.variable_from(Type::I32, start.into()));
    f.for_each(rows, |f, row| {
        let x = f.load_element(Region::Input, Type::I32, column, row);
        f.update(least, Op::Min, x);
        f.update(most, Op::Max, x);
    });
    let (least, most) = (f.get(least), f.get(most));
    let spread = f.binary(Op::Sub, most, least);
    let spread = f.widen(spread);
    f.ret(spread);
}

fn run_extremes() -> Box<dyn FnMut(Function)> {
    let column = integers(1, 1 << 30);
    let expected = column.iter().max().unwrap() - column.iter().min().unwrap();
    Box::new(move |kernel| assert_eq!(run(kernel, [column.as_ptr().cast()]), expected.into()))
}

/// Lists the rows `where quantity < 24`, without a branch.
fn selection(f: &mut F) {
    let (([quantity, selected], rows), count) = (columns(f), f.variable_from(Type::I64, 0));
    f.for_each(rows, |f, row| {
        let (quantity, next) = (f.load_element(Region::Input, Type::I32, quantity, row), f.get(count));
        let address = f.element(selected, Type::I64, next);
        f.store(Region::Output, address, row);
        let (passes, [one, zero]) = (compare(f, Test::Lt, quantity, 24), [1, 0].map(|it| f.int(Type::I64, it)));
        let step = f.select(passes, one, zero);
        f.update(count, Op::Add, step);
    });
    f.ret_variable(count);
}

fn run_selection() -> Box<dyn FnMut(Function)> {
    let (quantity, mut selected) = (integers(2, 50), vec![0; ROWS]);
    let expected: Vec<_> = (0..ROWS).filter(|&row| quantity[row] < 24).collect();
    Box::new(move |kernel| {
        let count = run(kernel, [quantity.as_ptr().cast(), selected.as_mut_ptr().cast()]) as usize;
        assert_eq!((count, selected[count - 1]), (expected.len(), expected[count - 1]));
    })
}

/// `select sum(price) group by flag`, where the flag is a small number.
fn group_by(f: &mut F) {
    let ([flag, price, sums], rows) = columns(f);
    f.for_each(rows, |f, row| {
        let [flag, price] = [(Type::I8, flag), (Type::I32, price)].map(|(ty, column)| {
            let value = f.load_element(Region::Input, ty, column, row);
            f.widen(value)
        });
        let address = f.element(sums, Type::I64, flag);
        let old = f.load(Region::Output, Type::I64, address);
        let new = f.binary(Op::Add, old, price);
        f.store(Region::Output, address, new);
    });
    f.ret(rows);
}

fn run_group_by() -> Box<dyn FnMut(Function)> {
    let (flag, price): (Vec<_>, _) =
        (numbers(1, ROWS, GROUPS as i64).map(|it| it as u8).collect(), integers(3, 100_000));
    let mut expected = [0; GROUPS];
    flag.iter().zip(&price).for_each(|(&flag, &price)| expected[usize::from(flag)] += i64::from(price));
    Box::new(move |kernel| {
        let mut sums = [0i64; GROUPS];
        run(kernel, [flag.as_ptr(), price.as_ptr().cast(), sums.as_mut_ptr().cast()]);
        assert_eq!(sums, expected);
    })
}
