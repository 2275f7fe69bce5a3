//! Stack slots, addresses, loads and stores, values of aggregates, and atomics.

use super::body::{Body, Typed};
use super::types::word;
use super::{Builder, Type, Value};
use chordal_ir::{self as ir, Access, Build, Flags, Op, RmwOp};

/// The alignment of dynamic stack space: enough for every type on every target.
const LARGEST_ALIGN: u32 = 16;

/// C11's memory orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// `memory_order_relaxed`
    Relaxed,
    /// `memory_order_acquire`
    Acquire,
    /// `memory_order_release`
    Release,
    /// `memory_order_acq_rel`
    AcqRel,
    /// `memory_order_seq_cst`
    SeqCst,
}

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

impl Ordering {
    fn ir(self) -> ir::Ordering {
        match self {
            Ordering::Relaxed => ir::Ordering::Relaxed,
            Ordering::Acquire => ir::Ordering::Acquire,
            Ordering::Release => ir::Ordering::Release,
            Ordering::AcqRel => ir::Ordering::AcqRel,
            Ordering::SeqCst => ir::Ordering::SeqCst,
        }
    }
}

impl Builder {
    /// The address of new stack memory for one value of a type. It lasts until the function returns, and is the same
    /// memory each time round a loop.
    #[track_caller]
    pub fn stack_slot(&mut self, ty: impl Into<Type>) -> Value {
        self.in_function("stack_slot", |body, _| {
            let ty = ty.into();
            ty.check(body.arch)?;
            let address = body.temporary(&ty);
            Ok(body.define_everywhere(address, Type::Ptr))
        })
    }

    /// C's `alloca`: the address of so many new bytes of stack, which last until the function returns.
    #[track_caller]
    pub fn stack_allocate(&mut self, bytes: Value) -> Value {
        self.instruction("stack_allocate", |body, _| {
            let bytes = body.integer(bytes, word(body.arch), "the size")?;
            let address = body.ir.op(Op::Alloca, ir::Type::PTR, Flags::empty(), &[bytes], LARGEST_ALIGN);
            Ok(body.define(address, Type::Ptr))
        })
    }

    /// C's `&address->member`, for the member or element at `index` of an aggregate.
    #[track_caller]
    pub fn member_address(&mut self, address: Value, aggregate: &Type, index: u64) -> Value {
        self.instruction("member_address", |body, _| {
            let address = body.expect(address, &Type::Ptr, "the address")?;
            let (member, _) = body.member(address, aggregate, index)?;
            Ok(body.define(member, Type::Ptr))
        })
    }

    /// C's `&address[index]`, for elements of a type and an index of any integer type.
    #[track_caller]
    pub fn element_address(&mut self, address: Value, element: impl Into<Type>, index: Value) -> Value {
        self.instruction("element_address", |body, _| {
            let (address, element) = (body.expect(address, &Type::Ptr, "the address")?, element.into());
            element.check(body.arch)?;
            let index = body.integer(index, word(body.arch), "the index")?;
            let offset = body.ir.binary_imm(Op::Mul, index, element.size(body.arch) as i64);
            let node = body.ir.binary(Op::PtrAdd, address, offset);
            Ok(body.define(node, Type::Ptr))
        })
    }

    /// Reads a value of any type. The address need not be aligned.
    #[track_caller]
    pub fn load(&mut self, ty: impl Into<Type>, address: Value) -> Value {
        self.instruction("load", |body, _| body.load(ty.into(), address, Body::unaligned()))
    }

    /// Writes a value of any type. The address need not be aligned.
    #[track_caller]
    pub fn store(&mut self, address: Value, value: Value) {
        self.instruction("store", |body, _| body.store(address, value, |_, _| Ok(Body::unaligned())));
    }

    /// A [`load`](Builder::load) that is never dropped, repeated or moved past another volatile access.
    #[track_caller]
    pub fn load_volatile(&mut self, ty: impl Into<Type>, address: Value) -> Value {
        self.instruction("load_volatile", |body, _| {
            let ty = ty.into();
            let access = Access::aligned(ty.align(body.arch).into()).with_volatile(true);
            body.load(ty, address, access)
        })
    }

    /// A [`store`](Builder::store) that is never dropped, repeated or moved past another volatile access.
    #[track_caller]
    pub fn store_volatile(&mut self, address: Value, value: Value) {
        let access = |body: &Body, ty: &Type| Ok(Access::aligned(ty.align(body.arch).into()).with_volatile(true));
        self.instruction("store_volatile", |body, _| body.store(address, value, access));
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
            let address = body.temporary(ty);
            let given: u64 =
                (0..members.len() as u64).filter_map(|at| ty.member(at)).map(|ty| ty.size(body.arch)).sum();
            if given < ty.size(body.arch) {
                let (zero, size) =
                    (body.ir.int(ir::Type::I8, 0), body.ir.constant(word(body.arch), ty.size(body.arch)));
                body.ir.op(Op::MemSet, ir::Type::VOID, Flags::empty(), &[address, zero, size], Body::unaligned().aux());
            }
            for (index, &value) in (0..).zip(members) {
                let (place, ty) = body.member(address, ty, index)?;
                let node = body.expect(value, &ty, format_args!("member {index}"))?;
                body.write(place, &Typed { node, ty }, Body::unaligned());
            }
            Ok(body.define(address, ty.clone()))
        })
    }

    /// The member or element at `index` of a value of an aggregate type.
    #[track_caller]
    pub fn member(&mut self, aggregate: Value, index: u64) -> Value {
        self.instruction("member", |body, _| {
            let whole = body.operand(aggregate)?;
            let (place, ty) = body.member(whole.node, &whole.ty, index)?;
            let node = body.read(&ty, place, Body::unaligned());
            Ok(body.define(node, ty))
        })
    }

    /// Reads an integer or a pointer atomically. The address is a multiple of its size.
    #[track_caller]
    pub fn atomic_load(&mut self, ty: impl Into<Type>, address: Value, ordering: Ordering) -> Value {
        self.instruction("atomic_load", |body, _| {
            let ty = ty.into();
            let access = body.atomic(&ty, ordering, &[Ordering::Release, Ordering::AcqRel])?;
            body.load(ty, address, access)
        })
    }

    /// Writes an integer or a pointer atomically. The address is a multiple of its size.
    #[track_caller]
    pub fn atomic_store(&mut self, address: Value, value: Value, ordering: Ordering) {
        let access = |body: &Body, ty: &Type| body.atomic(ty, ordering, &[Ordering::Acquire, Ordering::AcqRel]);
        self.instruction("atomic_store", |body, _| body.store(address, value, access));
    }

    /// Changes an integer atomically, or exchanges a pointer, and gives the old value.
    #[track_caller]
    pub fn atomic_update(&mut self, update: Update, address: Value, operand: Value, ordering: Ordering) -> Value {
        self.instruction("atomic_update", |body, _| {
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
            let access = body.atomic(&ty, ordering, &[])?.with_rmw_op(op);
            let old = body.ir.op(Op::AtomicRmw, ty.ir(body.arch), Flags::empty(), &[address, node], access.aux());
            Ok(body.define(old, ty))
        })
    }

    /// Atomically stores `new` if the memory holds `expected`, and gives what it held.
    #[track_caller]
    pub fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, ordering: Ordering) -> Value {
        self.instruction("compare_exchange", |body, _| {
            let address = body.expect(address, &Type::Ptr, "the address")?;
            let Typed { node: expected, ty } = body.operand(expected)?;
            let operands = [address, expected, body.expect(new, &ty, "like the expected value, the new one")?];
            let access = body.atomic(&ty, ordering, &[])?;
            let old = body.ir.op(Op::CmpXchg, ty.ir(body.arch), Flags::empty(), &operands, access.aux());
            Ok(body.define(old, ty))
        })
    }

    /// C's `atomic_thread_fence`.
    #[track_caller]
    pub fn fence(&mut self, ordering: Ordering) {
        self.instruction("fence", |body, _| {
            if ordering != Ordering::Relaxed {
                let access = Body::unaligned().with_ordering(ordering.ir());
                body.ir.op(Op::Fence, ir::Type::VOID, Flags::empty(), &[], access.aux());
            }
            Ok(())
        });
    }
}

impl Body {
    fn member(&mut self, address: ir::Value, whole: &Type, index: u64) -> Result<(ir::Value, Type), String> {
        whole.check(self.arch)?;
        let found = whole.member(index).zip(whole.offset(index, self.arch));
        let (ty, offset) = found.ok_or_else(|| format!("{whole} has no member {index}"))?;
        Ok((self.ir.offset(address, offset as i64), ty.clone()))
    }

    fn load(&mut self, ty: Type, address: Value, access: Access) -> Result<Value, String> {
        ty.check(self.arch)?;
        let address = self.expect(address, &Type::Ptr, "the address")?;
        let node = self.read(&ty, address, access);
        Ok(self.define(node, ty))
    }

    fn store(
        &mut self,
        address: Value,
        value: Value,
        access: impl FnOnce(&Body, &Type) -> Result<Access, String>,
    ) -> Result<(), String> {
        let (address, value) = (self.expect(address, &Type::Ptr, "the address")?, self.operand(value)?);
        value.ty.check(self.arch)?;
        self.write(address, &value, access(self, &value.ty)?);
        Ok(())
    }

    fn bulk(&mut self, op: Op, to: Value, second: ir::Value, count: Value) -> Result<(), String> {
        let to = self.expect(to, &Type::Ptr, "the destination")?;
        let count = self.integer(count, word(self.arch), "the count")?;
        self.ir.op(op, ir::Type::VOID, Flags::empty(), &[to, second, count], Body::unaligned().aux());
        Ok(())
    }

    fn atomic(&self, ty: &Type, ordering: Ordering, forbidden: &[Ordering]) -> Result<Access, String> {
        if !ty.is_integer() && *ty != Type::Ptr {
            return Err(format!("only an integer or a pointer can be atomic, and not {ty}"));
        }
        if forbidden.contains(&ordering) {
            return Err(format!("it cannot have the order {ordering:?}"));
        }
        Ok(Access::aligned(ty.size(self.arch)).with_ordering(ordering.ir()))
    }
}
