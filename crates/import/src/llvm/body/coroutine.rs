//! The intrinsics of coroutines. Those on a handle become loads and calls here. The others leave a node with a
//! [`Mark`], for [`split`](crate::llvm::coroutine::split) to replace once the whole body is known.

use super::Translator;
use super::intrinsic::Call;
use super::operand::Operand;
use crate::llvm::coroutine::{self, Mark, Marks, Step};
use crate::llvm::fault::{Result, fail};
use chordal_ir::{Build, CallSite, Effects, IntCond, Op, Signature, Symbol, Type, Value};
use std::sync::Arc;

impl Translator<'_, '_> {
    fn marks(&mut self) -> &mut Marks {
        self.coroutine.get_or_insert_default()
    }

    fn has_frame(&self) -> bool {
        self.coroutine.as_ref().is_some_and(|marks| marks.frame.is_some())
    }

    pub fn keep_outside_frame(&mut self, address: Value) {
        let node = self.builder.function()[address];
        if node.op == Op::SlotAddr {
            self.marks().outside.push(node.slot());
        }
    }

    /// A coroutine may go on in another thread, so an address that it has taken must be kept, and not found again.
    pub(super) fn thread_local_address(&mut self, address: Value) -> Value {
        if !self.has_frame() {
            return address;
        }
        let bits = self.builder.convert(Op::PtrToInt, self.word, address);
        let kept = self.builder.unary(Op::Opaque, bits);
        self.marks().at.insert(kept, Mark::Same);
        self.builder.convert(Op::IntToPtr, Type::PTR, kept)
    }

    /// `None` if the arguments are wrong in a way that a pattern cannot tell.
    pub(super) fn coroutine_step(
        &mut self,
        step: Step,
        helper: Option<Symbol>,
        call: &Call,
    ) -> Result<Option<Operand>> {
        let (&Call { ty, at, .. }, arguments) = (call, &call.arguments[..]);
        let constants: Vec<_> = arguments.iter().map(|&it| self.builder.function().constant(it).unwrap_or(0)).collect();
        let constant = |index: usize| constants[index];
        let value = match step {
            Step::Identify => {
                let (promise, align) = (self.builder.function()[arguments[1]], constant(0));
                self.marks().promise = (promise.op == Op::SlotAddr).then(|| promise.slot());
                (self.marks().memory_align, self.marks().place) = (align, at);
                self.builder.constant(ty, 0)
            }
            Step::NeedsMemory => self.builder.constant(ty, 1),
            Step::Size => self.mark(Mark::Size, ty),
            Step::Align => self.mark(Mark::Align, ty),
            Step::Begin if self.marks().frame.is_some() => {
                return fail(at, "a coroutine has only one `llvm.coro.begin`");
            }
            Step::Begin => {
                self.marks().frame = Some(arguments[1]);
                self.mark(Mark::Begin, Type::VOID);
                arguments[1]
            }
            Step::Frame => match self.marks().frame {
                Some(frame) => frame,
                None => return fail(at, "`llvm.coro.frame` must follow `llvm.coro.begin`"),
            },
            Step::Free => arguments[1],
            Step::Save => self.mark(Mark::Save, ty),
            Step::Suspend => self.mark(Mark::Suspend { token: arguments[0], is_final: constant(1) != 0 }, ty),
            Step::Await | Step::AwaitAndTransfer => {
                let result = if step == Step::Await { ty } else { Type::PTR };
                let signature = Signature::new(&[Type::PTR; 2], &[result][..usize::from(result != Type::VOID)]);
                let called = self.builder.call(
                    CallSite::new(Arc::new(signature), Effects::empty()),
                    arguments[2],
                    &arguments[..2],
                );
                if step == Step::AwaitAndTransfer {
                    self.marks().at.insert(called, Mark::GivesNext);
                }
                called
            }
            Step::End if ty == Type::VOID || ty == Type::I1 => self.mark(Mark::End { unwinds: constant(1) != 0 }, ty),
            Step::End => return Ok(None),
            Step::IsInRamp => self.mark(Mark::IsInRamp, ty),
            Step::Resume | Step::Destroy => {
                let called = coroutine::call_through(
                    &mut self.builder,
                    arguments[0],
                    step == Step::Destroy,
                    chordal_ir::Tail::No,
                );
                if step == Step::Resume && self.has_frame() {
                    self.marks().at.insert(called, Mark::Resumes);
                }
                called
            }
            Step::IsDone => {
                let resume = coroutine::load_entry(&mut self.builder, arguments[0], false);
                self.builder.icmp_imm(IntCond::Eq, resume, 0)
            }
            Step::Promise if (1..=u32::MAX.into()).contains(&constant(1)) => {
                let offset = coroutine::promise_offset(self.word, constant(1)) as i64;
                self.builder.offset(arguments[0], if constant(2) != 0 { -offset } else { offset })
            }
            Step::Promise => return Ok(None),
            Step::Idle => self.builder.global_addr(helper.expect("it was declared with the intrinsic"), 0),
        };
        Ok(Some(if ty == Type::VOID { Operand::VOID } else { self.result(value) }))
    }

    /// A node that stands for a result of the type `ty`, which is an integer or `void`.
    fn mark(&mut self, mark: Mark, ty: Type) -> Value {
        let nothing = self.builder.constant(self.word, 0);
        let node = self.builder.unary(Op::Opaque, nothing);
        self.marks().at.insert(node, mark);
        if ty == Type::VOID { node } else { self.builder.resize(ty, node, false) }
    }
}
