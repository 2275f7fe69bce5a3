//! Chordal, with its default options but for the level.

use crate::front::{self, Block, Body, Callee, Front, Function, Op, Region, Test, Type, Value, Variable};
use chordal::{Access, AliasTag, Binary, Builder, Comparison, Compiler, Global, Jit, Level, Options, Signature};

pub fn jit(level: Level) -> Jit {
    let mut options = Options::default();
    options.level = level;
    let jit = Jit::new(Compiler::new(options).unwrap()).unwrap();
    jit.define_host("slow_path", front::slow_path as *const ()).unwrap();
    jit
}

impl front::Compiler for Jit {
    fn define(&mut self, name: &str, body: Body) -> Function {
        let mut b = self.builder();
        let itself = b.declare_function(name, signature());
        b.begin_function(itself);
        let mut front = Chordal { b, itself, runtime: None, regions: [None; 3] };
        body(&mut front);
        front.b.end_function();
        self.add(front.b.finish().unwrap()).unwrap();
        // SAFETY: the function has this signature.
        unsafe { std::mem::transmute::<*const (), Function>(self.address(name).unwrap()) }
    }
}

struct Chordal {
    b: Builder,
    itself: Global,
    runtime: Option<Global>,
    regions: [Option<AliasTag>; 3],
}

fn signature() -> Signature {
    Signature::new([Type::Pointer, Type::I64, Type::I64].map(ty), chordal::Type::I64)
}

fn ty(ty: Type) -> chordal::Type {
    match ty {
        Type::I8 => chordal::Type::I8,
        Type::I32 => chordal::Type::I32,
        Type::I64 => chordal::Type::I64,
        Type::F64 => chordal::Type::F64,
        Type::Pointer => chordal::Type::Ptr,
    }
}

fn own(value: Value) -> chordal::Value {
    chordal::Value::from_bits(value.0)
}

fn shared(value: chordal::Value) -> Value {
    Value(value.to_bits())
}

fn block(block: Block) -> chordal::Block {
    chordal::Block::from_bits(block.0)
}

impl Chordal {
    fn access(&mut self, region: Region) -> Access {
        let name = ["header", "input", "output"][region as usize];
        Access::natural().tag(*self.regions[region as usize].get_or_insert_with(|| self.b.region(name)))
    }
}

impl Front for Chordal {
    fn param(&mut self, index: usize) -> Value {
        shared(self.b.param(index))
    }

    fn int(&mut self, of: Type, value: i64) -> Value {
        shared(self.b.int(ty(of), value.into()))
    }

    fn float(&mut self, value: f64) -> Value {
        shared(self.b.float(ty(Type::F64), value))
    }

    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        let op = match op {
            Op::Add | Op::FloatAdd => Binary::Add,
            Op::Sub | Op::FloatSub => Binary::Sub,
            Op::Mul | Op::FloatMul => Binary::Mul,
            Op::And => Binary::And,
            Op::Xor => Binary::Xor,
            Op::Shr => Binary::Shr,
            Op::Min => Binary::Min,
            Op::Max => Binary::Max,
        };
        shared(self.b.binary(op, own(a), own(b)))
    }

    fn checked(&mut self, op: Op, a: Value, b: Value) -> (Value, Value) {
        let test = match op {
            Op::Add => Binary::AddOverflows,
            Op::Sub => Binary::SubOverflows,
            _ => Binary::MulOverflows,
        };
        (self.binary(op, a, b), shared(self.b.binary(test, own(a), own(b))))
    }

    fn compare(&mut self, test: Test, a: Value, b: Value) -> Value {
        let test = match test {
            Test::Eq => Comparison::Eq,
            Test::Lt => Comparison::Lt,
            Test::Ge => Comparison::Ge,
        };
        shared(self.b.compare(test, own(a), own(b)))
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        shared(self.b.select(own(condition), own(a), own(b)))
    }

    fn widen(&mut self, value: Value) -> Value {
        shared(self.b.cast(own(value), ty(Type::I64)))
    }

    fn pointer(&mut self, word: Value) -> Value {
        shared(self.b.cast(own(word), ty(Type::Pointer)))
    }

    fn element(&mut self, base: Value, of: Type, index: Value) -> Value {
        shared(self.b.element_address(own(base), ty(of), own(index)))
    }

    fn load(&mut self, region: Region, of: Type, address: Value) -> Value {
        let access = self.access(region);
        shared(self.b.load_with(ty(of), own(address), access))
    }

    fn store(&mut self, region: Region, address: Value, value: Value) {
        let access = self.access(region);
        self.b.store_with(own(address), own(value), access);
    }

    fn call(&mut self, callee: Callee, arguments: [Value; 3]) -> Value {
        let callee = match callee {
            Callee::Itself => self.itself,
            Callee::Runtime => *self.runtime.get_or_insert_with(|| self.b.declare_function("slow_path", signature())),
        };
        shared(self.b.call(callee, &arguments.map(own)))
    }

    fn variable(&mut self, of: Type) -> Variable {
        Variable(self.b.variable(ty(of)).to_bits())
    }

    fn get(&mut self, variable: Variable) -> Value {
        shared(self.b.get(chordal::Variable::from_bits(variable.0)))
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.b.set(chordal::Variable::from_bits(variable.0), own(value));
    }

    fn block(&mut self, is_cold: bool) -> Block {
        let block = self.b.block();
        if is_cold {
            self.b.set_cold(block);
        }
        Block(block.to_bits())
    }

    fn switch_to(&mut self, to: Block) {
        self.b.switch_to(block(to));
    }

    fn jump(&mut self, to: Block) {
        self.b.jump(block(to));
    }

    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.b.branch(own(condition), block(if_true), block(if_false));
    }

    fn ret(&mut self, value: Value) {
        self.b.ret(own(value));
    }
}
