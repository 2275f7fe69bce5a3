//! One function as C sees it: the types behind its handles, and what is known of its addresses.
//!
//! A value of an aggregate type is the address of a stack slot that only the instruction which made the value writes.

use super::control::Construct;
use super::{Signature, Type, Unit};
use chordal_builder::Value;
use chordal_builder::layer::{self, Site};
use chordal_ir::{self as ir, Access, Arch, Build, Flags, Op};

/// A value that has been looked up.
#[derive(Clone)]
pub(super) struct Typed {
    pub node: ir::Value,
    pub ty: Type,
}

/// Where a variable's value is kept.
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// With its [shadow](ir::Shadows).
    Register(ir::Variable, ir::Slot),
    Memory(ir::Value),
}

/// The current function, as both layers know it.
pub(super) struct Body<'a> {
    pub core: &'a mut layer::Body,
    pub locals: &'a mut Locals,
    pub arch: Arch,
}

/// What this layer knows of a function.
#[derive(Default)]
pub(super) struct Locals {
    pub tag: u32,
    /// None if the IR's builder has declared the function.
    pub signature: Option<Signature>,
    pub variables: Vec<(Type, Home)>,
    /// The `if`s and loops that have begun and not ended, each with its beginning.
    pub constructs: Vec<(Construct, Site)>,
    /// The function's entry and the blocks that have begun in it; empty unless it is described.
    pub scopes: Vec<ir::debug::EntryId>,
    /// By handle. One that the IR's builder has made has none, and may lie past the end.
    values: Vec<Option<Known>>,
}

struct Known {
    ty: Type,
    /// Of an address in an object whose type is known.
    align: Option<u32>,
}

impl Locals {
    #[inline]
    fn known(&self, value: Value) -> Option<&Known> {
        self.values.get(value.0.index as usize)?.as_ref()
    }

    /// The type of one of the function's values, if this layer has made it.
    #[inline]
    pub fn type_of(&self, value: Value) -> Option<&Type> {
        self.known(value).map(|known| &known.ty)
    }
}

/// Drops the functions that the IR's builder has ended, and adds the current one if it is new here.
#[cold]
fn catch_up(all: &mut Vec<Locals>, current: &layer::Body, unit: &Unit<'_>) {
    all.retain(|locals| locals.tag <= current.tag);
    if all.last().is_none_or(|locals| locals.tag != current.tag) {
        let signature = unit.own.signature(current.ir.function().symbol).cloned();
        let values = Vec::with_capacity(layer::SMALL_FUNCTION);
        all.push(Locals { tag: current.tag, signature, values, ..Locals::default() });
    }
}

impl<'a> Body<'a> {
    #[inline]
    pub fn new(core: &'a mut layer::Body, all: &'a mut Vec<Locals>, unit: &Unit<'_>) -> Body<'a> {
        if all.last().is_none_or(|locals| locals.tag != core.tag) {
            catch_up(all, core, unit);
        }
        Body { core, locals: all.last_mut().expect("it has caught up"), arch: unit.arch() }
    }

    // Values.

    pub fn define(&mut self, node: ir::Value, ty: Type) -> Value {
        let value = self.core.define(node);
        self.note(value, ty, None)
    }

    /// Defines a value that is the same everywhere in the function.
    pub fn define_everywhere(&mut self, node: ir::Value, ty: Type) -> Value {
        let value = self.core.define_everywhere(node);
        self.note(value, ty, None)
    }

    /// Gives the newest value its type, and an address its alignment.
    #[inline]
    pub fn note(&mut self, value: Value, ty: Type, align: Option<u32>) -> Value {
        if self.locals.values.len() != value.0.index as usize {
            self.locals.values.resize_with(value.0.index as usize, || None);
        }
        if ty.is_aggregate() {
            self.core.mark_aggregate(value);
        }
        self.locals.values.push(Some(Known { ty, align }));
        value
    }

    /// The alignment of an address that has been looked up, if its object is known.
    pub fn alignment(&self, address: Value) -> Option<u32> {
        self.locals.known(address)?.align
    }

    /// Looks up an operand of the current instruction.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Result<Typed, String> {
        let node = self.core.operand_or_aggregate(value)?;
        match self.locals.type_of(value).or_else(|| Type::closest_to(self.core.ir.ty(node), self.arch)) {
            Some(ty) => Ok(Typed { node, ty: ty.clone() }),
            None => Err(format!("C has no type like {}, so only the IR's methods take it", self.core.ir.ty(node))),
        }
    }

    /// Looks up an operand that must have one type. `role` says what it is to the instruction.
    pub fn expect(&mut self, value: Value, ty: &Type, role: impl std::fmt::Display) -> Result<ir::Value, String> {
        match self.operand(value)? {
            operand if operand.ty == *ty => Ok(operand.node),
            operand => Err(format!("{role} must have type {ty}, but has type {}", operand.ty)),
        }
    }

    /// Looks up an integer of any type, and gives it as `to`.
    pub fn integer(&mut self, value: Value, to: ir::Type, role: &str) -> Result<ir::Value, String> {
        match self.operand(value)? {
            operand if operand.ty.is_integer() => Ok(self.core.ir.resize(to, operand.node, operand.ty.is_signed())),
            operand => Err(format!("{role} must be an integer, but has type {}", operand.ty)),
        }
    }

    // Memory.

    /// The address of a new stack slot.
    pub fn temporary(&mut self, ty: &Type) -> ir::Value {
        let slot = self.core.ir.add_slot(ty.size(self.arch), ty.align(self.arch));
        self.core.ir.slot_addr(slot)
    }

    /// A new scalar variable.
    pub fn register(&mut self, ty: &Type) -> Home {
        let shadow = self.core.ir.add_slot(ty.size(self.arch), ty.align(self.arch));
        self.core.ir.function_mut().shadows.slots.push(shadow);
        Home::Register(self.core.ssa.declare(ty.ir(self.arch)), shadow)
    }

    /// A value in the form that it has in memory.
    fn widen(&mut self, value: &Typed) -> ir::Value {
        if value.ty == Type::Bool { self.core.ir.convert(Op::ZExt, ir::Type::I8, value.node) } else { value.node }
    }

    /// The reverse of [`Body::widen`].
    fn narrow(&mut self, node: ir::Value, ty: &Type) -> ir::Value {
        if *ty == Type::Bool { self.core.ir.convert(Op::Trunc, ir::Type::I1, node) } else { node }
    }

    /// The alignment that any object of a type is taken to have. More than a word's would gain nothing, and the
    /// arguments on i686's stack do not have it.
    pub fn natural_alignment(&self, ty: &Type) -> u32 {
        ty.align(self.arch).min(self.arch.pointer_bytes())
    }

    /// The access to an object of a type.
    pub fn natural(&self, ty: &Type) -> Access {
        Access::aligned(self.natural_alignment(ty).into())
    }

    pub fn read(&mut self, ty: &Type, address: ir::Value, access: Access) -> ir::Value {
        if ty.is_aggregate() {
            let copy = self.temporary(ty);
            self.write(copy, &Typed { node: address, ty: ty.clone() }, access);
            return copy;
        }
        let loaded = self.core.ir.load(ty.stored(self.arch), address, access);
        self.narrow(loaded, ty)
    }

    pub fn write(&mut self, address: ir::Value, value: &Typed, access: Access) {
        if value.ty.is_aggregate() {
            let size = self.core.ir.constant(self.core.ir.function().word, value.ty.size(self.arch));
            // What the access says must hold of the value's own slot too.
            let access = access.with_align(access.align().min(self.natural_alignment(&value.ty)).into()).with_tag(None);
            self.core.ir.op(Op::MemCopy, ir::Type::VOID, Flags::empty(), &[address, value.node, size], access.aux());
        } else {
            let stored = self.widen(value);
            self.core.ir.store(address, stored, access);
        }
    }
}
