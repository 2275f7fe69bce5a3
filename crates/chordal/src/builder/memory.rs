//! Stack slots, addresses, loads and stores, values of aggregates, and atomics.
//!
//! An address is known to be aligned if it is that of a slot or a global, or of a member or an element of something
//! that is. A pointer from anywhere else is taken to lead to the type that `member_address` or `element_address` is
//! given, as in C. The members of a packed struct, and whatever is found from an address of bytes, stay unaligned.

use super::body::{Body, Typed};
use super::types::word;
use super::{Builder, Type, Unit, Value};
use chordal_builder::{Access, Ordering};
use chordal_ir::{self as ir, Build, Flags, Op, RmwOp};

/// The alignment of dynamic stack space: enough for every type on every target.
const LARGEST_ALIGN: u32 = 16;

/// What [`Builder::atomic_update`] stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// The operand.
    Exchange,
    /// The old value plus the operand.
    Add,
    /// The old value minus the operand.
    Sub,
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits that only one has.
    Xor,
}

impl Builder {
    /// The address of new stack memory for one value of a type. It lasts until the function returns, and is the same
    /// memory each time round a loop.
    #[track_caller]
    pub fn stack_slot(&mut self, ty: impl Into<Type>) -> Value {
        self.in_function("stack_slot", |body, _| {
            let ty = ty.into();
            ty.check(body.arch)?;
            let node = body.temporary(&ty);
            let address = body.core.define_everywhere(node);
            Ok(body.note(address, Type::Ptr, Some(ty.align(body.arch))))
        })
    }

    /// C's `alloca`: the address of so many new bytes of stack, which last until the function returns.
    #[track_caller]
    pub fn stack_allocate(&mut self, bytes: Value) -> Value {
        self.instruction("stack_allocate", |body, _| {
            let bytes = body.integer(bytes, word(body.arch), "the size")?;
            let address = body.core.ir.op(Op::Alloca, ir::Type::PTR, Flags::empty(), &[bytes], LARGEST_ALIGN);
            Ok(body.define_address(address, LARGEST_ALIGN))
        })
    }

    /// C's `&address->member`, for the member or element at `index` of an aggregate.
    #[track_caller]
    pub fn member_address(&mut self, address: Value, aggregate: &Type, index: u64) -> Value {
        self.instruction("member_address", |body, _| {
            let whole = body.expect(address, &Type::Ptr, "the address")?;
            let (member, _, access) = body.member(whole, body.alignment(address), aggregate, index)?;
            Ok(body.define_address(member, access.align()))
        })
    }

    /// C's `&address[index]`, for elements of a type and an index of any integer type.
    #[track_caller]
    pub fn element_address(&mut self, address: Value, element: impl Into<Type>, index: Value) -> Value {
        self.instruction("element_address", |body, _| {
            let (first, element) = (body.expect(address, &Type::Ptr, "the address")?, element.into());
            element.check(body.arch)?;
            let index = body.integer(index, word(body.arch), "the index")?;
            let offset = body.core.ir.binary_imm(Op::Mul, index, element.size(body.arch) as i64);
            let node = body.core.ir.binary(Op::PtrAdd, first, offset);
            let step = body.core.ir.function().constant(offset).unwrap_or(element.size(body.arch));
            let access = body.access_to(body.alignment(address), &element).at_offset(step);
            Ok(body.define_address(node, access.align()))
        })
    }

    /// Reads a value of any type.
    ///
    /// The address of a slot or a global is aligned, and so is one from [`member_address`](Builder::member_address) or
    /// [`element_address`](Builder::element_address) unless it lies in a packed struct or among bytes. Any other need
    /// not be, which takes many instructions on RISC-V: [`load_with`](Builder::load_with) can say more.
    #[track_caller]
    pub fn load(&mut self, ty: impl Into<Type>, address: Value) -> Value {
        self.instruction("load", |body, _| body.load(ty.into(), address, |body, _, _| Ok(body.plain_access(address))))
    }

    /// Writes a value of any type, at an address that is as aligned as for a [`load`](Builder::load).
    #[track_caller]
    pub fn store(&mut self, address: Value, value: Value) {
        self.instruction("store", |body, _| body.store(address, value, |body, _, _| Ok(body.plain_access(address))));
    }

    /// A [`load`](Builder::load) that states its alignment, and perhaps its region and what it gives.
    ///
    /// ```
    /// # use chordal::{Access, Arch, Builder, Signature, Type};
    /// # let mut b = Builder::new(Arch::Riscv64);
    /// # let length = b.declare_function("length", Signature::new([Type::Ptr], Type::I64));
    /// # b.begin_function(length);
    /// let (array, headers) = (b.param(0), b.region("headers"));
    /// let length = b.load_with(Type::I64, array, Access::natural().tag(headers).range(0, 1 << 40));
    /// # b.ret(length);
    /// # b.end_function();
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn load_with(&mut self, ty: impl Into<Type>, address: Value, access: Access) -> Value {
        self.instruction("load_with", |body, unit| body.load(ty.into(), address, stated(unit, access)))
    }

    /// A [`store`](Builder::store) that states its alignment, and perhaps its region.
    #[track_caller]
    pub fn store_with(&mut self, address: Value, value: Value, access: Access) {
        self.instruction("store_with", |body, unit| body.store(address, value, stated(unit, access)));
    }

    /// An aligned [`load`](Builder::load) that is never dropped, repeated or moved past another volatile access.
    #[track_caller]
    pub fn load_volatile(&mut self, ty: impl Into<Type>, address: Value) -> Value {
        let access = Access::natural().volatile();
        self.instruction("load_volatile", |body, unit| body.load(ty.into(), address, stated(unit, access)))
    }

    /// An aligned [`store`](Builder::store) that is never dropped, repeated or moved past another volatile access.
    #[track_caller]
    pub fn store_volatile(&mut self, address: Value, value: Value) {
        let access = Access::natural().volatile();
        self.instruction("store_volatile", |body, unit| body.store(address, value, stated(unit, access)));
    }

    /// C's `memmove`.
    #[track_caller]
    pub fn copy_bytes(&mut self, to: Value, from: Value, count: Value) {
        self.instruction("copy_bytes", |body, _| {
            let from = body.expect(from, &Type::Ptr, "the source")?;
            body.bulk(Op::MemMove, to, from, count)
        });
    }

    /// C's `memset`.
    #[track_caller]
    pub fn fill_bytes(&mut self, to: Value, byte: Value, count: Value) {
        self.instruction("fill_bytes", |body, _| {
            let byte = body.integer(byte, ir::Type::I8, "the byte")?;
            body.bulk(Op::MemSet, to, byte, count)
        });
    }

    /// A value of an aggregate type, from its first members as in C: the others are zero, and a union takes only one.
    #[track_caller]
    pub fn aggregate(&mut self, ty: &Type, members: &[Value]) -> Value {
        self.instruction("aggregate", |body, _| {
            ty.check_initializer(members.len(), body.arch)?;
            let (address, access) = (body.temporary(ty), body.natural(ty));
            let given: u64 =
                (0..members.len() as u64).filter_map(|at| ty.member(at)).map(|ty| ty.size(body.arch)).sum();
            if given < ty.size(body.arch) {
                let (zero, size) =
                    (body.core.ir.int(ir::Type::I8, 0), body.core.ir.constant(word(body.arch), ty.size(body.arch)));
                body.core.ir.op(Op::MemSet, ir::Type::VOID, Flags::empty(), &[address, zero, size], access.aux());
            }
            for (index, &value) in (0..).zip(members) {
                let (place, ty, access) = body.member(address, None, ty, index)?;
                let node = body.expect(value, &ty, format_args!("member {index}"))?;
                body.write(place, &Typed { node, ty }, access);
            }
            Ok(body.define(address, ty.clone()))
        })
    }

    /// The member or element at `index` of a value of an aggregate type.
    #[track_caller]
    pub fn member(&mut self, aggregate: Value, index: u64) -> Value {
        self.instruction("member", |body, _| {
            let whole = body.operand(aggregate)?;
            let (place, ty, access) = body.member(whole.node, None, &whole.ty, index)?;
            let node = body.read(&ty, place, access);
            Ok(body.define(node, ty))
        })
    }

    /// Reads an integer or a pointer atomically. The address is a multiple of its size.
    #[track_caller]
    pub fn atomic_load(&mut self, ty: impl Into<Type>, address: Value, ordering: Ordering) -> Value {
        self.instruction("atomic_load", |body, unit| body.load(ty.into(), address, atomic(unit, ordering)))
    }

    /// Writes an integer or a pointer atomically. The address is a multiple of its size.
    #[track_caller]
    pub fn atomic_store(&mut self, address: Value, value: Value, ordering: Ordering) {
        self.instruction("atomic_store", |body, unit| body.store(address, value, atomic(unit, ordering)));
    }

    /// Changes an integer atomically, or exchanges a pointer, and gives the old value.
    #[track_caller]
    pub fn atomic_update(&mut self, update: Update, address: Value, operand: Value, ordering: Ordering) -> Value {
        self.instruction("atomic_update", |body, unit| {
            let address = body.expect(address, &Type::Ptr, "the address")?;
            let Typed { node, ty } = body.operand(operand)?;
            let op = match update {
                Update::Exchange => RmwOp::Xchg,
                _ if ty == Type::Ptr => return Err("a pointer can only be exchanged".into()),
                Update::Add => RmwOp::Add,
                Update::Sub => RmwOp::Sub,
                Update::And => RmwOp::And,
                Update::Or => RmwOp::Or,
                Update::Xor => RmwOp::Xor,
            };
            let access = atomic(unit, ordering)(body, Op::AtomicRmw, &ty)?.with_rmw_op(op);
            let old = body.core.ir.op(Op::AtomicRmw, ty.ir(body.arch), Flags::empty(), &[address, node], access.aux());
            Ok(body.define(old, ty))
        })
    }

    /// Atomically stores `new` if the memory holds `expected`, and gives what it held.
    #[track_caller]
    pub fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, ordering: Ordering) -> Value {
        self.instruction("compare_exchange", |body, unit| {
            let address = body.expect(address, &Type::Ptr, "the address")?;
            let Typed { node: expected, ty } = body.operand(expected)?;
            let operands = [address, expected, body.expect(new, &ty, "like the expected value, the new one")?];
            let access = atomic(unit, ordering)(body, Op::CmpXchg, &ty)?;
            let old = body.core.ir.op(Op::CmpXchg, ty.ir(body.arch), Flags::empty(), &operands, access.aux());
            Ok(body.define(old, ty))
        })
    }

    /// C's `atomic_thread_fence`.
    #[track_caller]
    pub fn fence(&mut self, ordering: Ordering) {
        self.instruction("fence", |body, _| {
            if ordering != Ordering::Relaxed {
                let access = ir::Access::aligned(1).with_ordering(ordering.into());
                body.core.ir.op(Op::Fence, ir::Type::VOID, Flags::empty(), &[], access.aux());
            }
            Ok(())
        });
    }
}

/// Gives the access by which an operation touches a value of a type.
trait HowToAccess: FnOnce(&mut Body<'_>, Op, &Type) -> Result<ir::Access, String> {}

impl<F: FnOnce(&mut Body<'_>, Op, &Type) -> Result<ir::Access, String>> HowToAccess for F {}

fn stated(unit: &Unit<'_>, access: Access) -> impl HowToAccess {
    move |body: &mut Body<'_>, op, ty: &Type| {
        if ty.is_aggregate() {
            let access = access.or_aligned(body.natural_alignment(ty));
            return body.core.access(unit.core, &access, Op::MemCopy, ir::Type::VOID);
        }
        body.core.access(unit.core, &access, op, ty.stored(body.arch))
    }
}

fn atomic(unit: &Unit<'_>, ordering: Ordering) -> impl HowToAccess {
    move |body: &mut Body<'_>, op, ty: &Type| {
        if !ty.is_integer() && *ty != Type::Ptr {
            return Err(format!("only an integer or a pointer can be atomic, and not {ty}"));
        }
        stated(unit, Access::natural().atomic(ordering))(body, op, ty)
    }
}

impl Body<'_> {
    fn define_address(&mut self, node: ir::Value, align: u32) -> Value {
        let address = self.core.define(node);
        self.note(address, Type::Ptr, Some(align))
    }

    /// The access to an object of a type, at an address whose alignment may be known.
    fn access_to(&self, align: Option<u32>, ty: &Type) -> ir::Access {
        align.map_or_else(|| self.natural(ty), |align| ir::Access::aligned(align.into()))
    }

    /// The access at an address of which the front end says nothing.
    fn plain_access(&self, address: Value) -> ir::Access {
        ir::Access::aligned(self.alignment(address).unwrap_or(1).into())
    }

    /// The address and the type of a member, and the access to it.
    fn member(
        &mut self,
        address: ir::Value,
        align: Option<u32>,
        whole: &Type,
        index: u64,
    ) -> Result<(ir::Value, Type, ir::Access), String> {
        whole.check(self.arch)?;
        let found = whole.member(index).zip(whole.offset(index, self.arch));
        let (ty, offset) = found.ok_or_else(|| format!("{whole} has no member {index}"))?;
        Ok((self.core.ir.offset(address, offset as i64), ty.clone(), self.access_to(align, whole).at_offset(offset)))
    }

    fn load(&mut self, ty: Type, address: Value, access: impl HowToAccess) -> Result<Value, String> {
        ty.check(self.arch)?;
        let address = self.expect(address, &Type::Ptr, "the address")?;
        let access = access(self, Op::Load, &ty)?;
        let node = self.read(&ty, address, access);
        Ok(self.define(node, ty))
    }

    fn store(&mut self, address: Value, value: Value, access: impl HowToAccess) -> Result<(), String> {
        let (address, value) = (self.expect(address, &Type::Ptr, "the address")?, self.operand(value)?);
        value.ty.check(self.arch)?;
        let access = access(self, Op::Store, &value.ty)?;
        self.write(address, &value, access);
        Ok(())
    }

    fn bulk(&mut self, op: Op, to: Value, second: ir::Value, count: Value) -> Result<(), String> {
        let to = self.expect(to, &Type::Ptr, "the destination")?;
        let count = self.integer(count, word(self.arch), "the count")?;
        self.core.ir.op(op, ir::Type::VOID, Flags::empty(), &[to, second, count], ir::Access::aligned(1).aux());
        Ok(())
    }
}
