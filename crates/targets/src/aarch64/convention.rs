//! AAPCS64: where parameters and results go. Variadic arguments go where fixed ones would.

use super::registers::{v, x};
use super::select::in_float_register;
use crate::abi::{Assignment, Place};
use chordal_ir::{Param, Passing, Signature, Type};
use chordal_mach::{Class, Reg};

pub(super) const INT_ARGUMENTS: [Reg; 8] = [x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)];
pub(super) const FLOAT_ARGUMENTS: [Reg; 8] = [v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)];
const RESULT_POINTER: Reg = x(8);
/// As GCC has it.
const STATIC_CHAIN: Reg = x(18);
/// Where QBE passes `env`.
const ENVIRONMENT: Reg = x(9);

/// An argument on the stack starts at a multiple of this, and is aligned to at most twice as much.
const SLOT_BYTES: u32 = 8;

fn registers_for(ty: Type) -> (Class, &'static [Reg]) {
    if in_float_register(ty) { (Class::Float, &FLOAT_ARGUMENTS) } else { (Class::Int, &INT_ARGUMENTS) }
}

/// The register of each result, for as long as there are any.
fn result_places(signature: &Signature) -> impl Iterator<Item = Place> {
    let mut taken = Assignment::default();
    signature.results.iter().map_while(move |result| {
        let (class, registers) = registers_for(result.ty);
        taken.take_register(class, registers, 1)
    })
}

pub(super) fn returns_in_registers(signature: &Signature) -> bool {
    result_places(signature).count() == signature.results.len()
}

pub(super) fn assign(signature: &Signature, assignment: &mut Assignment) {
    assignment.results.extend(result_places(signature));
    let mut params = &signature.params[..];
    while let Some(first) = params.first() {
        let mut count = 1;
        match first.passing {
            Passing::ResultPointer => assignment.params.push(Place::Reg(RESULT_POINTER)),
            Passing::Nest => assignment.params.push(Place::Reg(STATIC_CHAIN)),
            Passing::Environment => assignment.params.push(Place::Reg(ENVIRONMENT)),
            Passing::ByValue { size, align } => {
                let place = assignment.take_stack(size, align.clamp(SLOT_BYTES, 2 * SLOT_BYTES));
                assignment.params.push(place);
            }
            Passing::Group { count: members, align, .. } => {
                count = params.len().min(members.into());
                assign_unit(&params[..count], align.into(), assignment);
            }
            _ => assign_unit(&params[..1], first.ty.bytes(Type::I64), assignment),
        }
        assignment.stack_bytes = assignment.stack_bytes.next_multiple_of(SLOT_BYTES);
        params = &params[count..];
    }
}

/// Places values that go all in registers or all on the stack. After that, no later value of their class gets one.
fn assign_unit(members: &[Param], align: u32, assignment: &mut Assignment) {
    let (class, registers) = registers_for(members[0].ty);
    let used = &mut assignment.used[class as usize];
    if class == Class::Int && align > SLOT_BYTES {
        *used = used.next_multiple_of(2);
    }
    if usize::from(*used) + members.len() > registers.len() {
        *used = registers.len() as u8;
        assignment.take_stack(0, align.clamp(SLOT_BYTES, 2 * SLOT_BYTES));
    }
    for member in members {
        let (bytes, (class, registers)) = (member.ty.bytes(Type::I64), registers_for(member.ty));
        let place =
            assignment.take_register(class, registers, 1).unwrap_or_else(|| assignment.take_stack(bytes, bytes));
        assignment.params.push(place);
    }
}
