//! Decides which narrow integers are kept extended in their registers, for a target that compares only whole words.
//!
//! Each width has a usual extension: the sign for `i32`, which RISC-V's 32-bit arithmetic gives for nothing, and zeros
//! for narrower types. A use that sees the upper bits demands it, and the demand flows back through phis, selects and
//! logic. Loads and constants can have either extension, and get the one that is demanded.
//!
//! The selector must define each value as [`Extensions::kept`] says, and extends at a use wherever that is not enough.
//! So a demand that is missed here costs an instruction, and never gives wrong code.

use chordal_base::Table;
use chordal_ir::{Extension, Flags, Flow, Function, Liveness, Op, Param, Type, Value};

/// The extension of each value of one function.
#[derive(Default)]
pub struct Extensions {
    facts: Table<Value, Facts>,
    /// The head of each narrow phi's list in `arguments`.
    first_argument: Table<Value, u32>,
    arguments: Vec<(Value, u32)>,
    /// The values whose demand has still to reach their operands.
    pending: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// How many bits the value needs at most, as a number without a sign.
    width: u8,
    kept: Extension,
    /// Whether `kept` is the usual extension, and a use demands it.
    demanded: bool,
}

const END: u32 = u32::MAX;

/// The extension that a type has unless there is a reason for the other; none for a word or a float.
#[inline]
pub fn usual_extension(ty: Type) -> Extension {
    match ty {
        Type::I32 => Extension::Sign,
        Type::I1 | Type::I8 | Type::I16 => Extension::Zero,
        _ => Extension::None,
    }
}

impl Extensions {
    /// What the register of `value` holds above its type's bits.
    #[inline]
    pub fn kept(&self, value: Value) -> Extension {
        self.facts[value].kept
    }

    /// How many bits an integer needs at most, as a number without a sign.
    #[inline]
    pub fn width(&self, value: Value) -> u32 {
        self.facts[value].width.into()
    }

    /// Whether an integer's top bit is known to be clear, so that both extensions of it are the same.
    #[inline]
    pub fn is_non_negative(&self, function: &Function, value: Value) -> bool {
        self.width(value) < function.ty(value).bits(function.word)
    }

    pub(super) fn compute(&mut self, function: &Function, flow: &Flow, liveness: &Liveness) {
        self.facts.reset(function.nodes.len(), Facts::default());
        self.list_phi_arguments(function, flow);
        let live = || function.nodes.keys().filter(|&value| liveness.is_live(value));
        for value in live() {
            self.facts[value].width = self.find_width(function, value) as u8;
            self.facts[value].kept = given_extension(function, value);
            self.note_uses(function, value);
        }
        while let Some(value) = self.pending.pop() {
            self.pass_on_demand(function, value);
        }
    }

    fn list_phi_arguments(&mut self, function: &Function, flow: &Flow) {
        self.first_argument.reset(function.nodes.len(), END);
        self.arguments.clear();
        for edge in flow.cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].edges) {
            for (&argument, &phi) in edge.args.iter().zip(&function.blocks[edge.to].phis) {
                if usual_extension(function.ty(phi)) != Extension::None {
                    let next = std::mem::replace(&mut self.first_argument[phi], self.arguments.len() as u32);
                    self.arguments.push((argument, next));
                }
            }
        }
    }

    fn find_width(&self, function: &Function, value: Value) -> u32 {
        let node = &function[value];
        if !node.ty.is_int() {
            return u64::BITS;
        }
        let bits = node.ty.int_bits();
        let (a, b) = (|| self.width(node.a()), || self.width(node.b()));
        let amount = || function.constant(node.b()).map(|amount| amount.min(bits.into()) as u32);
        let width = match node.op {
            Op::Const => u64::BITS - node.bits().leading_zeros(),
            Op::ZExt | Op::Trunc | Op::UDiv => a(),
            Op::And | Op::URem => a().min(b()),
            Op::Or | Op::Xor => a().max(b()),
            Op::Add => a().max(b()) + 1,
            Op::Mul => a() + b(),
            Op::Shl => a() + amount().unwrap_or(bits),
            Op::LShr => a().saturating_sub(amount().unwrap_or(0)),
            Op::Clz | Op::Ctz if !node.flags.contains(Flags::NON_ZERO) => bits.ilog2() + 1,
            Op::Select => b().max(self.width(node.c())),
            _ => bits,
        };
        width.min(bits)
    }

    /// Records the demands of the node on its operands.
    fn note_uses(&mut self, function: &Function, value: Value) {
        let node = &function[value];
        let operands = function.operands(value);
        let usual = || usual_extension(function.ty(node.a()));
        let narrowest = || usual() == Extension::Zero;
        let (extension, demanded): (Extension, &[Value]) = match node.op {
            Op::ICmp if node.int_cond().is_signed() => (Extension::Sign, operands),
            Op::ICmp => {
                // Either extension serves, so a load keeps the one that its other users want.
                let flexible = |&operand: &Value| matches!(function[operand].op, Op::Load | Op::Const);
                let others = operands.iter().filter(|operand| !flexible(operand));
                return others.for_each(|&operand| self.demand(function, operand, usual()));
            }
            Op::Branch | Op::Select => (Extension::Zero, &operands[..1]),
            Op::ZExt if node.flags.contains(Flags::NON_NEGATIVE) => (usual(), operands),
            Op::ZExt => (Extension::Zero, operands),
            Op::SExt if function.ty(node.a()) == Type::I1 => (Extension::Zero, operands),
            Op::SExt => (Extension::Sign, operands),
            Op::UDiv | Op::URem | Op::UiToFp if narrowest() => (Extension::Zero, operands),
            Op::SDiv | Op::SRem | Op::SiToFp | Op::AShr if narrowest() => (Extension::Sign, operands),
            Op::Call => return self.pass(function, &operands[1..], &function.call_site(value).signature.params),
            Op::Return => return self.pass(function, operands, &function.signature.results),
            _ => return,
        };
        demanded.iter().for_each(|&operand| self.demand(function, operand, extension));
    }

    fn pass(&mut self, function: &Function, values: &[Value], params: &[Param]) {
        values.iter().zip(params).for_each(|(&value, param)| self.demand(function, value, param.extension));
    }

    fn demand(&mut self, function: &Function, value: Value, extension: Extension) {
        let node = &function[value];
        let usual = usual_extension(node.ty);
        if extension == Extension::None || usual == Extension::None || self.facts[value].demanded {
            return;
        }
        let is_usual = extension == usual || self.is_non_negative(function, value);
        let facts = &mut self.facts[value];
        match node.op {
            // The selector does not define these.
            Op::Param | Op::Call | Op::Result | Op::InlineAsm | Op::Freeze | Op::Undef | Op::TypeId => {}
            _ if is_usual => {
                (facts.kept, facts.demanded) = (usual, true);
                self.pending.push(value);
            }
            Op::Load => facts.kept = extension,
            _ => {}
        }
    }

    fn pass_on_demand(&mut self, function: &Function, value: Value) {
        let node = &function[value];
        let usual = usual_extension(node.ty);
        let operands = match node.op {
            Op::Phi => {
                let mut next = self.first_argument[value];
                while let Some(&(argument, rest)) = self.arguments.get(next as usize) {
                    self.demand(function, argument, usual);
                    next = rest;
                }
                return;
            }
            Op::Select => &function.operands(value)[1..],
            Op::And if function[node.b()].op == Op::Const && self.is_non_negative(function, node.b()) => return,
            // Bytes and halves take an instruction to extend, which is better spent once, on the result.
            Op::And | Op::Or | Op::Xor if matches!(node.ty, Type::I1 | Type::I32) => function.operands(value),
            _ => return,
        };
        operands.iter().for_each(|&operand| self.demand(function, operand, usual));
    }
}

/// The extension that a value has without any demand.
fn given_extension(function: &Function, value: Value) -> Extension {
    let node = &function[value];
    let usual = usual_extension(node.ty);
    match node.op {
        _ if usual == Extension::None => usual,
        Op::Param => function.signature.params[node.aux() as usize].extension,
        Op::Call => function.call_site(value).signature.results[0].extension,
        Op::Load | Op::ICmp | Op::FCmp => usual,
        Op::Freeze if matches!(function[node.a()].op, Op::ICmp | Op::FCmp) => usual,
        Op::Const if node.ty == Type::I1 => usual,
        // A small negative number is the cheaper to build.
        Op::Const => Extension::Sign,
        _ => Extension::None,
    }
}
