//! A query engine for tables that are stored by column. Each query becomes one loop over the rows, without branches.

use chordal::{Access, Arch, Binary, Builder, Comparison, Error, Flags, Jit, Module, Signature, Type, Value, Variable};

#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    I32(Vec<i32>),
    I64(Vec<i64>),
    F64(Vec<f64>),
}

/// A number or a truth value for each row. Of two operands, the narrower is widened.
pub enum Expr {
    Column(usize),
    Int(i32),
    Float(f64),
    Binary(Binary, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `CASE WHEN a THEN b ELSE c END`
    Case(Box<[Expr; 3]>),
}

#[derive(Clone, Copy)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

pub enum Query {
    /// `SELECT a, b`: a column for each expression.
    Project(Vec<Expr>),
    /// `SELECT sum(a), max(b) WHERE filter`: a column of one row for each expression.
    Aggregate { folds: Vec<(Fold, Expr)>, filter: Expr },
}

/// The types of numbers, from the narrowest.
const NUMBERS: [Type; 3] = [Type::I32, Type::I64, Type::F64];

impl Column {
    /// Its type, its number of rows, and their address.
    fn parts(&self) -> (Type, usize, *const u8) {
        match self {
            Column::I32(rows) => (Type::I32, rows.len(), rows.as_ptr().cast()),
            Column::I64(rows) => (Type::I64, rows.len(), rows.as_ptr().cast()),
            Column::F64(rows) => (Type::F64, rows.len(), rows.as_ptr().cast()),
        }
    }

    /// A column of zeros, and where to write its rows.
    fn blank(ty: &Type, length: usize) -> (Column, *mut u8) {
        fn zeros<T: Clone + Default>(length: usize, wrap: fn(Vec<T>) -> Column) -> (Column, *mut u8) {
            let mut rows = vec![T::default(); length];
            let address = rows.as_mut_ptr().cast();
            (wrap(rows), address)
        }
        match ty {
            Type::I32 => zeros(length, Column::I32),
            Type::I64 => zeros(length, Column::I64),
            _ => zeros(length, Column::F64),
        }
    }
}

/// Compiles a query, runs it on a table, and frees its code.
pub fn run(jit: &Jit, query: &Query, table: &[Column]) -> Result<Vec<Column>, Error> {
    let (module, types) = compile(jit.builder().arch(), query, table)?;
    jit.add(module)?;
    let rows = table.iter().map(|column| column.parts().1).min().unwrap_or(0);
    let length = if matches!(query, Query::Project(_)) { rows } else { 1 };
    let inputs: Vec<_> = table.iter().map(|column| column.parts().2).collect();
    let (result, outputs): (Vec<_>, Vec<_>) = types.iter().map(|ty| Column::blank(ty, length)).unzip();
    type Kernel = extern "C" fn(inputs: *const *const u8, outputs: *const *mut u8, rows: usize);
    // SAFETY: `compile` gave the function this signature, and the columns have the types and lengths that it expects.
    let kernel: Kernel = unsafe { std::mem::transmute(jit.address("query").expect("it has just been added")) };
    kernel(inputs.as_ptr(), outputs.as_ptr(), rows);
    jit.free("query");
    Ok(result)
}

/// The module with the function `query`, and the types of the columns that it writes.
pub fn compile(arch: Arch, query: &Query, table: &[Column]) -> Result<(Module, Vec<Type>), Error> {
    let mut b = Builder::new(arch);
    let function = b.declare_function("query", Signature::new([Type::Ptr, Type::Ptr, Type::Usize], Type::Void));
    b.begin_function(function);
    let mut kernel = Kernel { b: &mut b, table };
    let types = match query {
        Query::Project(expressions) => kernel.project(expressions),
        Query::Aggregate { folds, filter } => kernel.aggregate(folds, filter),
    };
    b.ret_void();
    b.end_function();
    Ok((b.finish()?, types))
}

struct Kernel<'a> {
    b: &'a mut Builder,
    table: &'a [Column],
}

impl Kernel<'_> {
    fn project(&mut self, expressions: &[Expr]) -> Vec<Type> {
        self.for_each_row(|kernel, row| {
            let column = |(index, expression)| {
                let value = kernel.evaluate(expression, row);
                kernel.write(index, row, value)
            };
            expressions.iter().enumerate().map(column).collect()
        })
    }

    fn aggregate(&mut self, folds: &[(Fold, Expr)], filter: &Expr) -> Vec<Type> {
        // The types of the totals are known only in the loop, so the block before it is ended afterwards.
        let (before, start) = (self.b.current_block(), self.b.block());
        self.b.switch_to(start);
        let totals: Vec<_> = self.for_each_row(|kernel, row| {
            let is_wanted = kernel.evaluate(filter, row);
            folds.iter().map(|(fold, expression)| kernel.accumulate(*fold, expression, row, is_wanted)).collect()
        });
        let after = self.b.current_block();
        self.b.switch_to(before);
        totals.iter().for_each(|&(total, neutral)| self.b.set(total, neutral));
        self.b.jump(start);
        self.b.switch_to(after);

        let first = self.b.int(Type::Usize, 0);
        let column = |(index, &(total, _))| {
            let total = self.b.get(total);
            self.write(index, first, total)
        };
        totals.iter().enumerate().map(column).collect()
    }

    fn for_each_row<T>(&mut self, body: impl FnOnce(&mut Self, Value) -> T) -> T {
        let (top, inside, done) = (self.b.block(), self.b.block(), self.b.block());
        let row = self.b.block_param(top, Type::Usize);
        let (zero, one, rows) = (self.b.int(Type::Usize, 0), self.b.int(Type::Usize, 1), self.b.param(2));
        self.b.jump(top.with(&[zero]));
        self.b.switch_to(top);
        let more = self.b.compare(Comparison::Lt, row, rows);
        self.b.branch(more, inside, done);
        self.b.switch_to(inside);
        let result = body(self, row);
        let next = self.b.add(row, one);
        self.b.jump(top.with(&[next]));
        self.b.switch_to(done);
        result
    }

    /// Takes a row into a new total. Gives that, and what it starts from, which also stands for a row that is not wanted.
    fn accumulate(&mut self, fold: Fold, expression: &Expr, row: Value, is_wanted: Value) -> (Variable, Value) {
        let value = self.evaluate(expression, row);
        let (op, integer, float) = match fold {
            Fold::Sum => (Binary::Add, 0, 0.0),
            Fold::Min => (Binary::Min, i64::MAX, f64::INFINITY),
            Fold::Max => (Binary::Max, i64::MIN, f64::NEG_INFINITY),
        };
        // SQL does not say in which order a sum is taken.
        let (ty, neutral, flags) = match self.type_of(value) {
            Type::F64 => (Type::F64, self.b.float(Type::F64, float), Flags::REASSOCIATE),
            _ => (Type::I64, self.b.int(Type::I64, integer.into()), Flags::empty()),
        };
        let (total, value) = (self.b.variable(&ty), self.b.cast(value, &ty));
        let (so_far, share) = (self.b.get(total), self.b.select(is_wanted, value, neutral));
        let combined = self.b.binary_with(op, so_far, share, flags);
        self.b.set(total, combined);
        (total, neutral)
    }

    fn evaluate(&mut self, expression: &Expr, row: Value) -> Value {
        match expression {
            &Expr::Column(index) => {
                let ty = self.table[index].parts().0;
                let (address, region) = (self.cell(0, index, &ty, row), self.b.region("table"));
                self.b.load_with(ty, address, Access::natural().tag(region))
            }
            &Expr::Int(number) => self.b.int(Type::I32, number.into()),
            &Expr::Float(number) => self.b.float(Type::F64, number),
            Expr::Binary(op, operands) => {
                let [x, y] = self.alike(&operands[0], &operands[1], row);
                self.b.binary(*op, x, y)
            }
            Expr::Compare(relation, operands) => {
                let [x, y] = self.alike(&operands[0], &operands[1], row);
                self.b.compare(*relation, x, y)
            }
            Expr::Case(parts) => {
                let (holds, [x, y]) = (self.evaluate(&parts[0], row), self.alike(&parts[1], &parts[2], row));
                self.b.select(holds, x, y)
            }
        }
    }

    /// Evaluates two expressions, and gives them the wider of their types.
    fn alike(&mut self, x: &Expr, y: &Expr, row: Value) -> [Value; 2] {
        let both = [self.evaluate(x, row), self.evaluate(y, row)];
        let types = both.map(|value| self.type_of(value));
        match NUMBERS.iter().rfind(|ty| types.contains(ty)) {
            Some(wider) => both.map(|value| self.b.cast(value, wider)),
            None => both,
        }
    }

    /// Writes a row of the result, and gives its type. A truth value becomes 0 or 1.
    fn write(&mut self, index: usize, row: Value, value: Value) -> Type {
        let ty = Some(self.type_of(value)).filter(|ty| NUMBERS.contains(ty)).unwrap_or(Type::I32);
        let (address, value) = (self.cell(1, index, &ty, row), self.b.cast(value, &ty));
        let region = self.b.region("result");
        self.b.store_with(address, value, Access::natural().tag(region));
        ty
    }

    /// The address of a row of a column, in the list that is one of the function's parameters. The regions tell the
    /// optimiser that writing the result changes neither the lists nor the table.
    fn cell(&mut self, list: usize, index: usize, ty: &Type, row: Value) -> Value {
        let (list, index, region) =
            (self.b.param(list), self.b.int(Type::Usize, index as i128), self.b.region("lists"));
        let entry = self.b.element_address(list, Type::Ptr, index);
        let column = self.b.load_with(Type::Ptr, entry, Access::natural().tag(region));
        self.b.element_address(column, ty, row)
    }

    /// After a misuse, such as the sum of two truth values, there is no value; `finish` then reports it.
    fn type_of(&self, value: Value) -> Type {
        self.b.type_of(value).cloned().unwrap_or(Type::Void)
    }
}
