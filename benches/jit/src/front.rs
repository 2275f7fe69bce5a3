//! One way to describe a function to both compilers, so that each gets the same instructions and the same promises.
//!
//! Every function is `fn(pointer, i64, i64) -> i64`. Integers are signed, and every access is aligned and cannot trap.

pub type Function = extern "C" fn(*mut u8, i64, i64) -> i64;

#[derive(Clone, Copy)]
pub struct Value(pub u64);
#[derive(Clone, Copy)]
pub struct Variable(pub u64);
#[derive(Clone, Copy)]
pub struct Block(pub u64);

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    I8,
    I32,
    I64,
    F64,
    Pointer,
}

#[derive(Clone, Copy)]
pub enum Op {
    Add,
    Sub,
    Mul,
    And,
    Xor,
    Shr,
    Min,
    Max,
    FloatAdd,
    FloatSub,
    FloatMul,
}

#[derive(Clone, Copy)]
pub enum Test {
    Eq,
    Lt,
    Ge,
}

/// Accesses in different regions never overlap.
#[derive(Clone, Copy)]
pub enum Region {
    Header,
    Input,
    Output,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Itself,
    /// [`slow_path`].
    Runtime,
}

pub trait Front {
    fn param(&mut self, index: usize) -> Value;
    fn int(&mut self, ty: Type, value: i64) -> Value;
    fn float(&mut self, value: f64) -> Value;
    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value;
    /// The result of `Add`, `Sub` or `Mul`, and whether it overflowed.
    fn checked(&mut self, op: Op, a: Value, b: Value) -> (Value, Value);
    fn compare(&mut self, test: Test, a: Value, b: Value) -> Value;
    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value;
    /// Extends an integer to `I64`.
    fn widen(&mut self, value: Value) -> Value;
    fn pointer(&mut self, word: Value) -> Value;
    fn element(&mut self, base: Value, ty: Type, index: Value) -> Value;
    fn load(&mut self, region: Region, ty: Type, address: Value) -> Value;
    fn store(&mut self, region: Region, address: Value, value: Value);
    fn call(&mut self, callee: Callee, arguments: [Value; 3]) -> Value;
    fn variable(&mut self, ty: Type) -> Variable;
    fn get(&mut self, variable: Variable) -> Value;
    fn set(&mut self, variable: Variable, value: Value);
    fn block(&mut self, is_cold: bool) -> Block;
    fn switch_to(&mut self, block: Block);
    fn jump(&mut self, to: Block);
    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block);
    fn ret(&mut self, value: Value);
}

pub type Body<'a> = &'a dyn Fn(&mut dyn Front);

pub trait Compiler {
    /// Builds, compiles and loads a function.
    fn define(&mut self, name: &str, body: Body) -> Function;
}

/// Where a runtime would make a big integer, raise an error or leave optimised code. No input leads here.
pub extern "C" fn slow_path(_: *mut u8, a: i64, b: i64) -> i64 {
    panic!("the slow path was taken for {a} and {b}")
}

impl dyn Front + '_ {
    pub fn with_constant(&mut self, op: Op, a: Value, constant: i64) -> Value {
        let constant = self.int(Type::I64, constant);
        self.binary(op, a, constant)
    }

    pub fn variable_from(&mut self, ty: Type, start: i64) -> Variable {
        let (variable, start) = (self.variable(ty), self.int(ty, start));
        self.set(variable, start);
        variable
    }

    pub fn update(&mut self, variable: Variable, op: Op, operand: Value) {
        let old = self.get(variable);
        let new = self.binary(op, old, operand);
        self.set(variable, new);
    }

    pub fn load_element(&mut self, region: Region, ty: Type, base: Value, index: Value) -> Value {
        let address = self.element(base, ty, index);
        self.load(region, ty, address)
    }

    /// The word with this number in a header.
    pub fn field(&mut self, ty: Type, base: Value, number: i64) -> Value {
        let number = self.int(Type::I64, number);
        self.load_element(Region::Header, ty, base, number)
    }

    /// `while condition { body }`, with the test at the top, as front ends write it.
    pub fn while_loop(&mut self, condition: impl FnOnce(&mut Self) -> Value, body: impl FnOnce(&mut Self)) {
        let [top, inside, after] = [false; 3].map(|is_cold| self.block(is_cold));
        self.jump(top);
        self.switch_to(top);
        let goes_on = condition(self);
        self.branch(goes_on, inside, after);
        self.switch_to(inside);
        body(self);
        self.jump(top);
        self.switch_to(after);
    }

    /// Runs `body` for each index below `count`.
    pub fn for_each(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let index = self.variable_from(Type::I64, 0);
        let goes_on = |f: &mut Self| {
            let at = f.get(index);
            f.compare(Test::Lt, at, count)
        };
        self.while_loop(goes_on, |f| {
            let at = f.get(index);
            body(f, at);
            let next = f.with_constant(Op::Add, at, 1);
            f.set(index, next);
        });
    }

    pub fn if_then(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [false; 2].map(|is_cold| self.block(is_cold));
        self.branch(condition, inside, after);
        self.switch_to(inside);
        body(self);
        self.jump(after);
        self.switch_to(after);
    }

    pub fn ret_variable(&mut self, variable: Variable) {
        let result = self.get(variable);
        self.ret(result);
    }
}
