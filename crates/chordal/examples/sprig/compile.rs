//! Translates one function. Both tiers get the same code, but that the first counts its calls and its trips round loops.
//!
//! All that the collector needs from here is `Attributes::GC`, and a `reference` for each value of the language.

use crate::heap::{ARITY_SHIFT, CLOSURE, PAIR, SIZE_SHIFT, Shared, Word};
use crate::runtime::TYPE_ERROR;
use crate::syntax::{Expression, Place, Primitive, Program};
use chordal::{Access, Attributes, Binary, Block, Builder, Call, Clause, Comparison, Constant, Effects, Global};
use chordal::{Linkage, Property, Signature, Storage, Type, Value, Variable};
use std::mem::offset_of;

const WORD: Type = Type::Isize;
/// After so many calls and trips, a function is worth optimising.
const HOT: Word = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Counting,
    Optimized,
}

pub fn name(number: usize) -> String {
    format!("fn{number}")
}

/// A function takes its closure and then its arguments.
fn signature(arity: usize) -> Signature {
    Signature::new(vec![WORD; 1 + arity], WORD)
}

/// With `is_stressed`, each call of the function starts with a collection.
pub fn function(b: &mut Builder, program: &Program, number: usize, tier: Tier, is_stressed: bool) {
    let source = &program[number];
    let function = b.declare_function(&name(number), signature(source.arity));
    let personality = b.declare_function("personality", Signature::new([], Type::Void));
    b.set_property(function, Attributes::GC);
    b.set_property(function, Property::Personality(personality));
    b.begin_function(function);
    let locals = (0..source.locals).map(|_| b.variable(WORD)).collect();
    let counter = (tier == Tier::Counting).then(|| {
        let counter = b.declare_global("counter", WORD, Storage::Mutable);
        b.set_linkage(counter, Linkage::Internal);
        b.define_global(counter, &Constant::Zero);
        counter
    });
    let mut this = Translator { b, program, number, counter, locals, pad: None };
    for at in 0..=source.arity {
        let param = this.b.param(at);
        this.b.reference(param);
        if at > 0 {
            this.b.set(this.locals[at - 1], param);
        }
    }
    if is_stressed {
        let none = this.word(0);
        this.call_runtime("collect", &[none], Effects::NO_UNWIND);
    }
    this.count();
    let result = if number + 1 == program.len() {
        // The top level says whether it has thrown.
        this.attempt(|this| (this.expression(&source.body), this.word(0)).1, |this| this.word(2))
    } else {
        this.expression(&source.body)
    };
    b.ret(result);
    b.end_function();
}

struct Translator<'a> {
    b: &'a mut Builder,
    program: &'a Program,
    number: usize,
    counter: Option<Global>,
    locals: Vec<Variable>,
    /// Where an exception goes.
    pad: Option<Block>,
}

impl Translator<'_> {
    fn expression(&mut self, expression: &Expression) -> Value {
        let value = match expression {
            &Expression::Integer(number) => self.word(2 * number as Word),
            &Expression::Get(place) => self.get(place),
            &Expression::Set(place, ref value) => self.set(place, value),
            Expression::Sequence(all) => self.all(all).pop().unwrap_or_else(|| self.word(0)),
            Expression::If(parts) => self.choice(parts),
            Expression::While(parts) => self.repeat(parts),
            Expression::Try(local, parts) => self.attempt(
                |this| this.expression(&parts[0]),
                |this| {
                    let thrown = this.shared(offset_of!(Shared, thrown), 0);
                    let thrown = this.load(thrown);
                    this.b.reference(thrown);
                    this.b.set(this.locals[*local], thrown);
                    this.expression(&parts[1])
                },
            ),
            Expression::Closure(number, captured) => self.closure(*number, captured),
            Expression::Call(operands) => self.call(operands),
            Expression::Primitive(primitive, operands) => self.primitive(*primitive, operands),
        };
        self.b.reference(value);
        value
    }

    fn all(&mut self, expressions: &[Expression]) -> Vec<Value> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    fn get(&mut self, place: Place) -> Value {
        let address = match place {
            Place::Local(local) => return self.b.get(self.locals[local]),
            Place::Global(global) => self.shared(offset_of!(Shared, globals), global),
            Place::Captured(at) => {
                let closure = self.b.param(0);
                self.field(closure, 2 + at)
            }
        };
        self.load(address)
    }

    fn set(&mut self, place: Place, value: &Expression) -> Value {
        let value = self.expression(value);
        match place {
            Place::Local(local) => self.b.set(self.locals[local], value),
            Place::Global(global) => {
                let address = self.shared(offset_of!(Shared, globals), global);
                self.b.store(address, value);
            }
            Place::Captured(_) => unreachable!("the parser refuses that"),
        }
        value
    }

    // Control.

    /// A block with one parameter.
    fn join(&mut self) -> (Block, Value) {
        let block = self.b.block();
        (block, self.b.block_param(block, WORD))
    }

    fn test(&mut self, condition: &Expression) -> Value {
        let value = self.expression(condition);
        self.compare(Comparison::Ne, value, 0)
    }

    fn choice(&mut self, [condition, if_true, if_false]: &[Expression; 3]) -> Value {
        let (holds, blocks, (done, result)) = (self.test(condition), [self.b.block(), self.b.block()], self.join());
        self.b.branch(holds, blocks[0], blocks[1]);
        for (block, arm) in blocks.into_iter().zip([if_true, if_false]) {
            self.b.switch_to(block);
            let value = self.expression(arm);
            self.b.jump(done.with(&[value]));
        }
        self.b.switch_to(done);
        result
    }

    fn repeat(&mut self, [condition, body]: &[Expression; 2]) -> Value {
        self.b.begin_loop();
        let holds = self.test(condition);
        self.b.break_unless(holds);
        self.expression(body);
        self.count();
        self.b.end_loop();
        self.word(0)
    }

    fn attempt(&mut self, body: impl FnOnce(&mut Self) -> Value, handler: impl FnOnce(&mut Self) -> Value) -> Value {
        let (pad, (done, result)) = (self.b.block(), self.join());
        let outer = self.pad.replace(pad);
        let value = body(self);
        self.b.jump(done.with(&[value]));
        self.pad = outer;
        self.b.switch_to(pad);
        self.b.landing_pad(false, &[Clause::Catch(None)]);
        let value = handler(self);
        self.b.jump(done.with(&[value]));
        self.b.switch_to(done);
        result
    }

    fn count(&mut self) {
        let Some(counter) = self.counter else { return };
        let (address, one) = (self.b.address(counter), self.word(1));
        let count = self.load(address);
        let count = self.b.add(count, one);
        self.b.store(address, count);
        let is_hot = self.compare(Comparison::Eq, count, HOT);
        self.b.begin_cold_if(is_hot);
        let number = self.word(self.number as Word);
        self.call_runtime("promote", &[number], Effects::NO_UNWIND);
        self.b.end_if();
    }

    // Calls.

    fn unwinding(&self) -> Call<'static> {
        self.pad.map_or(Call::new(), |pad| Call::new().unwind_to(pad))
    }

    fn call_runtime(&mut self, name: &str, arguments: &[Value], effects: Effects) -> Value {
        let result = if name == "arithmetic" { WORD } else { Type::Void };
        let function = self.b.declare_function(name, Signature::new(vec![WORD; arguments.len()], result));
        let how = if effects.contains(Effects::NO_UNWIND) { Call::new() } else { self.unwinding() };
        self.b.call_with(function, arguments, how.effects(effects))
    }

    fn call(&mut self, operands: &[Expression]) -> Value {
        let (values, arity) = (self.all(operands), operands.len() - 1);
        self.require(values[0], CLOSURE | (arity as Word) << ARITY_SHIFT);
        let code = self.field(values[0], 1);
        let code = self.b.load_with(Type::Ptr, code, Access::natural());
        let how = self.unwinding();
        self.b.call_indirect_with(code, &signature(arity), &values, how)
    }

    fn throw(&mut self, value: Value) {
        self.call_runtime("throw", &[value], Effects::NO_RETURN | Effects::COLD);
        self.b.unreachable();
    }

    // Primitives.

    fn primitive(&mut self, primitive: Primitive, operands: &[Expression]) -> Value {
        let values = self.all(operands);
        match primitive {
            Primitive::Cons => return self.allocate(PAIR, &values),
            Primitive::Car | Primitive::Cdr => {
                self.require(values[0], PAIR);
                let field = self.field(values[0], if primitive == Primitive::Car { 1 } else { 2 });
                return self.load(field);
            }
            Primitive::Print => _ = self.call_runtime("print", &values, Effects::NO_UNWIND),
            Primitive::Throw => self.throw(values[0]),
            _ => return self.arithmetic(primitive, values[0], values[1]),
        }
        values[0]
    }

    /// Tagged integers are added, subtracted and compared as they are. All else is the runtime's.
    fn arithmetic(&mut self, primitive: Primitive, x: Value, y: Value) -> Value {
        let (fast, slow, (done, result)) = (self.b.block(), self.b.block(), self.join());
        let tags = self.b.binary(Binary::Or, x, y);
        let has_object = self.is_object(tags);
        self.b.branch(has_object, slow, fast);

        self.b.switch_to(fast);
        let (one, mut factor) = (self.word(1), y);
        let (operation, overflow) = match primitive {
            Primitive::Add => (Binary::Add, Binary::AddOverflows),
            Primitive::Subtract => (Binary::Sub, Binary::SubOverflows),
            _ => (Binary::Mul, Binary::MulOverflows),
        };
        if primitive == Primitive::Multiply {
            factor = self.b.binary(Binary::Shr, y, one);
        }
        if primitive == Primitive::Less {
            let (is_less, yes, no) = (self.b.compare(Comparison::Lt, x, y), self.word(2), self.word(0));
            let value = self.b.select(is_less, yes, no);
            self.b.jump(done.with(&[value]));
        } else {
            let (value, overflows) = (self.b.binary(operation, x, factor), self.b.binary(overflow, x, factor));
            self.b.branch(overflows, slow, done.with(&[value]));
        }

        self.b.switch_to(slow);
        self.b.set_cold(slow);
        let operation = self.word(primitive as Word);
        let value = self.call_runtime("arithmetic", &[operation, x, y], Effects::COLD);
        self.b.jump(done.with(&[value]));
        self.b.switch_to(done);
        result
    }

    // Objects.

    fn closure(&mut self, number: usize, captured: &[Place]) -> Value {
        let arity = self.program[number].arity;
        let function = self.b.declare_function(&name(number), signature(arity));
        let code = self.b.address(function);
        let mut fields = vec![self.b.cast(code, WORD)];
        fields.extend(captured.iter().map(|&place| self.expression(&Expression::Get(place))));
        self.allocate(CLOSURE | (arity as Word) << ARITY_SHIFT, &fields)
    }

    fn allocate(&mut self, header: Word, fields: &[Value]) -> Value {
        let (next, limit) = (self.shared(offset_of!(Shared, next), 0), self.shared(offset_of!(Shared, limit), 0));
        let words = self.word(1 + fields.len() as Word);
        let (object, limit) = (self.b.load(Type::Ptr, next), self.b.load(Type::Ptr, limit));
        let end = self.b.element_address(object, WORD, words);
        let is_full = self.b.compare(Comparison::Gt, end, limit);
        self.b.begin_cold_if(is_full);
        self.call_runtime("collect", &[words], Effects::NO_UNWIND);
        self.b.end_if();

        let object = self.b.load(Type::Ptr, next);
        let end = self.b.element_address(object, WORD, words);
        self.b.store(next, end);
        let header = self.word(header | (1 + fields.len() as Word) << SIZE_SHIFT);
        let (address, tag) = (self.b.cast(object, WORD), self.word(1));
        let value = self.b.add(address, tag);
        for (at, &field) in [header].iter().chain(fields).enumerate() {
            let address = self.field(value, at);
            self.b.store(address, field);
        }
        value
    }

    /// Throws unless a value is an object whose header has this kind and arity.
    fn require(&mut self, value: Value, header: Word) {
        let [is_object, wrong, right] = [(); 3].map(|()| self.b.block());
        let has_tag = self.is_object(value);
        self.b.branch(has_tag, is_object, wrong);
        self.b.switch_to(is_object);
        let address = self.field(value, 0);
        let found = self.b.load(Type::U16, address);
        let wanted = self.b.int(Type::U16, header as i128);
        let matches = self.b.compare(Comparison::Eq, found, wanted);
        self.b.branch(matches, right, wrong);
        self.b.switch_to(wrong);
        let error = self.word(TYPE_ERROR);
        self.throw(error);
        self.b.switch_to(right);
    }

    fn is_object(&mut self, value: Value) -> Value {
        let one = self.word(1);
        let tag = self.b.binary(Binary::And, value, one);
        self.compare(Comparison::Ne, tag, 0)
    }

    fn field(&mut self, value: Value, index: usize) -> Value {
        let (tag, index) = (self.word(1), self.word(index as Word));
        let address = self.b.sub(value, tag);
        let object = self.b.cast(address, Type::Ptr);
        self.b.element_address(object, WORD, index)
    }

    /// The address of a word of [`Shared`]: the one at this offset on the host, or a later one.
    fn shared(&mut self, offset: usize, later: usize) -> Value {
        let shared = self.b.declare_global("shared", WORD, Storage::Mutable);
        let (start, index) = (self.b.address(shared), self.word((offset / size_of::<Word>() + later) as Word));
        self.b.element_address(start, WORD, index)
    }

    fn word(&mut self, number: Word) -> Value {
        self.b.int(WORD, number as i128)
    }

    fn load(&mut self, address: Value) -> Value {
        self.b.load(WORD, address)
    }

    fn compare(&mut self, relation: Comparison, value: Value, number: Word) -> Value {
        let number = self.word(number);
        self.b.compare(relation, value, number)
    }
}
