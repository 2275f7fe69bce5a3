//! The state of one function while it is built: the types behind its handles, and what to check at its end.
//!
//! A value of an aggregate type is the address of a stack slot that only the instruction which made the value writes.

use super::control::Construct;
use super::error::Site;
use super::{Block, Handle, Signature, Type, Value};
use chordal_base::{Cfg, Dominators};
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

pub(super) struct Body {
    pub ir: ir::Builder,
    pub arch: Arch,
    pub signature: Signature,
    pub tag: u32,
    pub ssa: ir::Variables,
    pub variables: Vec<(Type, Home)>,
    /// The `if`s and loops that have begun and not ended, each with its beginning.
    pub constructs: Vec<(Construct, Site)>,
    /// The call that is under way.
    pub site: Site,
    /// Each with the block that defines it.
    values: Vec<(Typed, ir::Block)>,
    /// For each block, the call that made it or last added to it.
    last_sites: Vec<Site>,
    /// The uses of values outside their own blocks: where each is defined, and where it is used.
    distant_uses: Vec<(ir::Block, ir::Block, Site)>,
    /// The function's entry and the blocks that have begun in it; empty unless it is described.
    pub scopes: Vec<ir::debug::EntryId>,
    /// The place that the calls stand for, and its number in the function.
    pub position: (Option<ir::Location>, ir::SourcePos),
}

impl Body {
    pub fn new(function: ir::Function, signature: Signature, arch: Arch, tag: u32, site: Site) -> Body {
        Body {
            ir: ir::Builder::new(function),
            arch,
            signature,
            tag,
            ssa: ir::Variables::default(),
            variables: Vec::new(),
            constructs: Vec::new(),
            site,
            values: Vec::new(),
            last_sites: vec![site],
            distant_uses: Vec::new(),
            scopes: Vec::new(),
            position: Default::default(),
        }
    }

    pub fn set_site(&mut self, site: Site) {
        self.site = site;
        if let Some(location) = site.position.filter(|_| self.position.0 != site.position) {
            let scope = self.scopes.last().copied().unwrap_or_default();
            self.position = (site.position, self.ir.function_mut().locations.push(ir::Location { scope, ..location }));
            self.ir.set_position(self.position.1);
        }
    }

    pub fn change_scope(&mut self, change: impl FnOnce(&mut Vec<ir::debug::EntryId>)) {
        change(&mut self.scopes);
        self.position.0 = None;
    }

    // Blocks.

    pub fn add_block(&mut self) -> ir::Block {
        self.last_sites.push(self.site);
        self.ir.add_block()
    }

    pub fn has_ended(&self, block: ir::Block) -> bool {
        let function = self.ir.function();
        function.blocks[block].body.last().is_some_and(|&last| function[last].op.is_terminator())
    }

    /// Makes sure that the current block can take an instruction.
    pub fn open(&mut self) {
        if self.has_ended(self.ir.current_block()) {
            let unreachable = self.add_block();
            self.ir.switch_to(unreachable);
        }
        self.last_sites[self.ir.current_block().index()] = self.site;
    }

    pub fn block(&self, block: Block) -> Result<ir::Block, String> {
        let index = block.0.index_in(self.tag, self.last_sites.len()).ok_or("the block belongs to another function")?;
        Ok(ir::Block(index as u32))
    }

    // Values.

    pub fn define(&mut self, node: ir::Value, ty: Type) -> Value {
        self.define_in(self.ir.current_block(), node, ty)
    }

    /// Defines a value that is the same everywhere in the function.
    pub fn define_everywhere(&mut self, node: ir::Value, ty: Type) -> Value {
        self.define_in(ir::Block::ENTRY, node, ty)
    }

    fn define_in(&mut self, block: ir::Block, node: ir::Value, ty: Type) -> Value {
        self.values.push((Typed { node, ty }, block));
        Value(Handle::new(self.tag, self.values.len() - 1))
    }

    pub fn type_of(&self, value: Value) -> Option<&Type> {
        value.0.index_in(self.tag, self.values.len()).map(|index| &self.values[index].0.ty)
    }

    /// Looks up an operand of the current instruction.
    pub fn operand(&mut self, value: Value) -> Result<Typed, String> {
        let index = value.0.index_in(self.tag, self.values.len()).ok_or("a value belongs to another function")?;
        let (typed, home) = self.values[index].clone();
        if home != ir::Block::ENTRY && home != self.ir.current_block() {
            self.distant_uses.push((home, self.ir.current_block(), self.site));
        }
        Ok(typed)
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
            operand if operand.ty.is_integer() => Ok(self.ir.resize(to, operand.node, operand.ty.is_signed())),
            operand => Err(format!("{role} must be an integer, but has type {}", operand.ty)),
        }
    }

    // Memory.

    /// The address of a new stack slot.
    pub fn temporary(&mut self, ty: &Type) -> ir::Value {
        let slot = self.ir.add_slot(ty.size(self.arch), ty.align(self.arch));
        self.ir.slot_addr(slot)
    }

    /// A new scalar variable.
    pub fn register(&mut self, ty: &Type) -> Home {
        let shadow = self.ir.add_slot(ty.size(self.arch), ty.align(self.arch));
        self.ir.function_mut().shadows.slots.push(shadow);
        Home::Register(self.ssa.declare(ty.ir(self.arch)), shadow)
    }

    /// A value in the form that it has in memory and in a call.
    pub fn widen(&mut self, value: &Typed) -> ir::Value {
        if value.ty == Type::Bool { self.ir.convert(Op::ZExt, ir::Type::I8, value.node) } else { value.node }
    }

    /// The reverse of [`Body::widen`].
    pub fn narrow(&mut self, node: ir::Value, ty: &Type) -> ir::Value {
        if *ty == Type::Bool { self.ir.convert(Op::Trunc, ir::Type::I1, node) } else { node }
    }

    /// The access to memory that may be part of a packed struct.
    pub fn unaligned() -> Access {
        Access::aligned(1)
    }

    pub fn read(&mut self, ty: &Type, address: ir::Value, access: Access) -> ir::Value {
        if ty.is_aggregate() {
            let copy = self.temporary(ty);
            self.write(copy, &Typed { node: address, ty: ty.clone() }, access);
            return copy;
        }
        let loaded = self.ir.load(ty.stored(self.arch), address, access);
        self.narrow(loaded, ty)
    }

    pub fn write(&mut self, address: ir::Value, value: &Typed, access: Access) {
        if value.ty.is_aggregate() {
            let size = self.ir.constant(self.ir.function().word, value.ty.size(self.arch));
            self.ir.op(Op::MemCopy, ir::Type::VOID, Flags::empty(), &[address, value.node, size], access.aux());
        } else {
            let stored = self.widen(value);
            self.ir.store(address, stored, access);
        }
    }

    // The end.

    /// A misuse that shows only in the whole function, and the call that is to blame.
    pub fn find_fault(&self) -> Option<(Site, String)> {
        if let Some((construct, site)) = self.constructs.last() {
            return Some((*site, format!("it is never closed; call `{}`", construct.closer())));
        }
        let mut cfg = Cfg::default();
        self.ir.function().compute_cfg(&mut cfg);
        if let Some(open) = cfg.reverse_postorder().iter().find(|&&block| !self.has_ended(block)) {
            let problem = "the block has no end after this; end it with a jump, a branch, a return or `unreachable`";
            return Some((self.last_sites[open.index()], problem.into()));
        }
        if self.distant_uses.is_empty() {
            return None;
        }
        let mut dominators = Dominators::default();
        dominators.compute(&cfg);
        let precedes = |home, user| cfg.is_reachable(home) && dominators.dominates(home, user);
        let &(.., site) =
            self.distant_uses.iter().find(|&&(home, user, _)| cfg.is_reachable(user) && !precedes(home, user))?;
        Some((site, "it uses a value that is not computed on every path to it; pass the value in a variable".into()))
    }

    pub fn finish(mut self) -> ir::Function {
        self.ssa.finish(self.ir)
    }
}
