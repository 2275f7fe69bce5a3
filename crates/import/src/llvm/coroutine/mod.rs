//! Splits a coroutine of LLVM's switched-resume kind, which is C++20's, into plain functions.
//!
//! ```text
//! func @f(%n) {                     func @f(%n) {                   func @f.resume(%frame) {
//!     %frame = begin(..)                store %frame, @f.resume         switch load %frame.state ..
//!     save                              store %frame.n, %n          resumed:
//!     suspend resumed, destroyed        store %frame.state, 0           %n = load %frame.n
//! resumed:                              return                          call @use(%n)
//!     call @use(%n)                 }                                   ..
//! ```
//!
//! The *ramp* keeps the name, and runs up to the first suspension. `@f.resume` has all that can follow one, and
//! `@f.destroy` adds one to the state and jumps there. The frame starts with the addresses of those two and the promise,
//! as with every C++ compiler.
//!
//! The trap is that once the state is saved, another thread may resume the coroutine and free its frame. So all is
//! written at the `save`, and what the way out still needs stays in registers or on the stack.

mod frame;
mod part;
mod survey;

use super::fault::{Result, fail};
use chordal_ir::symbol::{Data, DataAddress, Linkage, SymbolKind};
use chordal_ir::{
    Access, Attributes, Build, Builder, CallSite, Convention, Effects, Function, Module, Op, Signature, Slot, Symbol,
    Tail, Type, Value, Verifier,
};
use frame::Frame;
use std::collections::BTreeMap;
use std::sync::Arc;
use survey::Survey;

/// The intrinsics, after LLVM's `coro.`.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Identify,
    NeedsMemory,
    Size,
    Align,
    Begin,
    Frame,
    Free,
    Save,
    Suspend,
    Await,
    AwaitAndTransfer,
    End,
    IsInRamp,
    Resume,
    Destroy,
    IsDone,
    Promise,
    /// `noop`
    Idle,
}

/// What a node of a coroutine stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Size,
    Align,
    Begin,
    Save,
    /// `token` comes from the `Save`, if it has one.
    Suspend {
        token: Value,
        is_final: bool,
    },
    End {
        unwinds: bool,
    },
    IsInRamp,
    /// Its operand, as it was when the node ran.
    Same,
    /// A call that gives the coroutine to resume once this one is suspended.
    GivesNext,
    /// A call that resumes a coroutine. Before clang 19, one just before a suspension stood for the same.
    Resumes,
}

/// What the translator has noted of a coroutine.
#[derive(Default, PartialEq)]
pub struct Marks {
    pub at: BTreeMap<Value, Mark>,
    pub frame: Option<Value>,
    /// What the frame's memory is aligned to, or zero for two words.
    pub memory_align: u64,
    pub promise: Option<Slot>,
    /// The slots that the ramp uses when the frame may be gone.
    pub outside: Vec<Slot>,
    /// Where a fault is reported.
    pub place: usize,
}

/// All that the two parts are made from.
struct Coroutine<'a> {
    function: &'a Function,
    marks: &'a Marks,
    survey: Survey,
    frame: Frame,
    /// The functions that resume and that destroy it.
    entries: [Symbol; 2],
}

/// Adds the functions that a coroutine becomes to its module.
pub fn split(function: Function, marks: &Marks, module: &mut Module) -> Result<()> {
    let name = module.globals.symbols[function.symbol].display_name().into_owned();
    let refuse = |cause: &str| fail(marks.place, format!("the coroutine `@{name}` is not supported: {cause}"));
    let survey = match Survey::of(&function, marks) {
        Ok(survey) => survey,
        Err(cause) => return refuse(cause),
    };
    let Some(frame) = Frame::of(&function, marks, &survey) else { return refuse("its frame is too large") };
    let entries = ["resume", "destroy"].map(|part| declare_part(function.symbol, part, module));
    let coroutine = Coroutine { function: &function, marks, survey, frame, entries };
    let mut verifier = Verifier::default();
    for part in [part::ramp(&coroutine), part::resumption(&coroutine), destruction(&coroutine)] {
        if let Err(fault) = verifier.check(&module.globals, &part) {
            return refuse(&fault.to_string());
        }
        module.functions.push(part);
    }
    Ok(())
}

fn declare_local(name: &[u8], kind: SymbolKind, module: &mut Module) -> Symbol {
    let (symbols, mut name) = (&mut module.globals.symbols, name.to_vec());
    while symbols.find(&name).is_some() {
        name.push(b'_');
    }
    let symbol = symbols.declare(&name, kind);
    let info = symbols.info_mut(symbol);
    (info.defined, info.linkage) = (true, Linkage::Internal);
    symbol
}

/// A part is in no COMDAT group, since a caller outside that may inline the ramp.
fn declare_part(ramp: Symbol, part: &str, module: &mut Module) -> Symbol {
    let name = [module.globals.symbols[ramp].name(), b".", part.as_bytes()].concat();
    let symbol = declare_local(&name, SymbolKind::Function, module);
    module.globals.symbols.info_mut(symbol).section = module.globals.symbols[ramp].section.clone();
    symbol
}

/// That of the two functions in a frame. LLVM gives them this convention.
fn entry_signature() -> Arc<Signature> {
    Arc::new(Signature { convention: Convention::Fast, ..Signature::new(&[Type::PTR], &[]) })
}

fn destruction(coroutine: &Coroutine) -> Function {
    let ramp = coroutine.function;
    let mut builder = Builder::new(Function {
        attributes: ramp.attributes - Attributes::PROTECT_STACK,
        features: ramp.features,
        reserved_registers: ramp.reserved_registers,
        ..Function::new(coroutine.entries[1], entry_signature(), ramp.word)
    });
    let frame = builder.function().params()[0];
    let state = builder.load_at(Type::I32, frame, coroutine.frame.state, Access::aligned(4));
    let state = builder.binary_imm(Op::Add, state, 1);
    builder.store_at(frame, coroutine.frame.state, state, Access::aligned(4));
    let resume = builder.global_addr(coroutine.entries[0], 0);
    builder.call(
        CallSite { tail: Tail::Required, ..CallSite::new(entry_signature(), Effects::empty()) },
        resume,
        &[frame],
    );
    builder.ret(&[]);
    builder.finish()
}

/// Makes the frame of the coroutine that does nothing, whether it is resumed or destroyed.
pub fn declare_idle_frame(module: &mut Module) -> Symbol {
    let target = declare_local(b"coroutine.idle", SymbolKind::Function, module);
    let bytes = module.target.pointer_bytes();
    let frame = declare_local(b"coroutine.idle.frame", SymbolKind::Variable, module);
    let info = module.globals.symbols.info_mut(frame);
    (info.constant, info.align) = (true, bytes);
    let address =
        |index: u32| DataAddress { offset: (index * bytes).into(), bytes: bytes as u8, target, addend: 0, minus: None };
    let data = Data { size: (2 * bytes).into(), runs: Vec::new(), addresses: vec![address(0), address(1)] };
    module.globals.variables.push((frame, data));
    let mut builder = Builder::new(Function::new(target, entry_signature(), module.word()));
    if module.globals.protections.contains(chordal_ir::symbol::Protections::BRANCH_TARGETS) {
        builder.function_mut().attributes |= Attributes::MARK_BRANCH_TARGETS;
    }
    builder.terminate(Op::Return, &[], 0, []);
    module.functions.push(builder.finish());
    frame
}

pub fn promise_offset(word: Type, align: u64) -> u64 {
    u64::from(2 * word.bytes(word)).next_multiple_of(align)
}

/// The address of the function that resumes the coroutine with this frame, or of that which destroys it.
pub fn load_entry(builder: &mut Builder, frame: Value, destroys: bool) -> Value {
    let bytes = u64::from(builder.bytes(Type::PTR));
    builder.load_at(Type::PTR, frame, if destroys { bytes } else { 0 }, Access::aligned(bytes))
}

/// Calls that function.
pub fn call_through(builder: &mut Builder, frame: Value, destroys: bool, tail: Tail) -> Value {
    let entry = load_entry(builder, frame, destroys);
    builder.call(CallSite { tail, ..CallSite::new(entry_signature(), Effects::empty()) }, entry, &[frame])
}
