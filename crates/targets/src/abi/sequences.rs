//! The sequences for entry, calls and returns, for any convention.
//!
//! Arguments in registers are only fixed operands of the call; the allocator moves them there, all at once.

use super::{Assignment, Call, Place, registers_among};
use crate::select::Context;
use crate::{Selected, Unsupported};
use chordal_ir::{Effects, Op, Param, Passing, Signature, Tail, Type, Value};
use chordal_mach::{
    Anchor, Class, Constraint, Function, Inst, InstFlags, Machine, Opcode, Operand, Reg, RegSet, SetId, VReg,
};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 16]>;
/// Floats that came in integer registers, each with the value that holds its bits.
type Disguised = SmallVec<[(Value, VReg); 2]>;

/// Defines the parameters that the function uses. The caller emits `arrivals` before the code of this sequence.
pub(crate) fn enter(context: &mut Context<'_>, arrivals: &mut Vec<Operand>) -> Selected {
    let ir = context.ir;
    // A required tail call overwrites the incoming arguments, so no value may rest there.
    let overwritten = ir.calls.iter().any(|site| site.tail == Tail::Required);
    let mut disguised = Disguised::new();
    for ((&value, param), &place) in ir.params().iter().zip(&ir.signature.params).zip(&context.incoming.params) {
        match place {
            _ if !context.is_requested(value) => {}
            Place::Reg(reg) => arrivals.push(receive(context, value, reg, &mut disguised)),
            Place::Stack(offset) if matches!(param.passing, Passing::ByValue { .. }) => {
                context.target.frame_address(context, value, Anchor::Incoming, offset as i32)?;
            }
            Place::Stack(offset) if context.conventions.packs_arguments && param.ty.bytes(ir.word) < 4 => {
                context.target.load_packed(context, value, param, offset as i32)?;
            }
            Place::Stack(offset) => {
                let result = context.result(value);
                let info = context.info(param.ty);
                let loaded = if overwritten { context.temp(info.class, info.bytes) } else { result };
                let load = Inst::new(Opcode::RELOAD).imm(info.bytes.into()).at(Anchor::Incoming, offset as i32);
                context.emit(load, &[Operand::result(loaded)]);
                if overwritten {
                    context.copy(result, loaded);
                }
            }
            Place::Special => return Err(context.unsupported(value)),
        }
    }
    disguised.into_iter().try_for_each(|(value, bits)| context.target.float_from_bits(context, value, bits))
}

/// The operand that defines `value` in `reg`.
fn receive(context: &mut Context<'_>, value: Value, reg: Reg, disguised: &mut Disguised) -> Operand {
    if context.machine.class_of(reg) == context.info(context.ir.ty(value)).class {
        return Operand::result(context.result(value)).fixed(reg);
    }
    let bits = context.int_temp();
    disguised.push((value, bits));
    Operand::result(bits).fixed(reg)
}

/// Whether a call that only a return of its results follows can be a jump.
pub(crate) fn is_tail_call(context: &Context<'_>, node: Value) -> Selected<bool> {
    let ir = context.ir;
    let site = ir.call_site(node);
    if !site.tail.may_jump() || (site.tail == Tail::Allowed && !context.module.optimize) {
        return Ok(false);
    }
    let assignment = Assignment::of(context.conventions, &site.signature)?;
    let own = context.incoming;
    let same_result = |(own, theirs): (&Param, &Param)| own.extension == theirs.extension;
    let returns_pointer = |params: &[Param]| params.iter().any(|param| param.passing == Passing::ResultPointer);
    let returns_alike = assignment.popped_bytes == own.popped_bytes
        && (own.results == assignment.results
            || (own.results.is_empty() && !assignment.results.contains(&Place::Special)))
        && ir.signature.results.iter().zip(&site.signature.results).all(same_result);
    // The epilogue runs before the jump, and nothing runs after the callee.
    let (convention, kept) = (context.conventions.of(&site.signature), context.out.frame.saved.kept);
    let keeps_promise =
        (kept - assignment.kept(convention)).is_empty() && (kept & registers_among(&assignment.params)).is_empty();
    if site.tail == Tail::Required {
        if !keeps_promise {
            return Err(Unsupported("a required tail call that changes registers which its caller must keep".into()));
        }
        let dangles = |(param, &argument): (&Param, &Value)| {
            ir[argument].op == Op::SlotAddr && !matches!(param.passing, Passing::ByValue { .. })
        };
        if site.signature.params.iter().zip(&ir.operands(node)[1..]).any(dangles) {
            return Err(Unsupported("a required tail call that passes an address in its caller's frame".into()));
        }
        return match returns_alike && assignment.stack_bytes <= own.stack_bytes {
            true => Ok(true),
            false => {
                Err(Unsupported("a required tail call whose signature needs another frame than its caller's".into()))
            }
        };
    }
    Ok(returns_alike
        && keeps_promise
        && assignment.stack_bytes == convention.shadow_bytes
        && convention.shadow_bytes <= context.conventions.of(&ir.signature).shadow_bytes
        && !returns_pointer(&ir.signature.params)
        && !context.out.frame.returns_twice
        && !site.effects.contains(Effects::RETURNS_TWICE)
        && context.target.may_tail_call(context, node))
}

pub(crate) fn call(context: &mut Context<'_>, node: Value, tail: bool) -> Selected {
    let ir = context.ir;
    let signature = &*ir.call_site(node).signature;
    let assignment = Assignment::of(context.conventions, signature)?;
    context.out.forbids_tail_merging |= ir.call_site(node).effects.contains(Effects::NO_MERGE);
    let area = if tail { Anchor::Incoming } else { Anchor::Outgoing };
    if !tail {
        let frame = &mut context.out.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(assignment.stack_bytes);
        frame.outgoing_align = frame.outgoing_align.max(assignment.stack_align);
    }
    let mut operands = Operands::new();
    let mut disguised = Disguised::new();
    for (value, &place) in ir.results(node).zip(&assignment.results) {
        if let (Place::Reg(reg), true) = (place, !tail && context.is_requested(value)) {
            operands.push(receive(context, value, reg, &mut disguised));
        }
    }
    send(context, &ir.operands(node)[1..], &signature.params, &assignment.params, area, &mut operands)?;
    if tail && ir.forwards_arguments(node) {
        forward_unnamed(context, signature, &mut operands)?;
    }
    let clobbers = if tail { SetId::EMPTY } else { context.set(destroyed_by(context, node, &assignment))? };
    context.target.call(context, Call { node, signature, assignment: &assignment, operands, clobbers, tail })?;
    let effects = ir.call_site(node).effects;
    if effects.intersects(Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE) && !tail {
        context.out.frame.may_return_twice |= effects.contains(Effects::MAY_RETURN_TWICE);
        context.last_call().flags |= InstFlags::MAY_RETURN_TWICE;
    }
    if let Some(map) = ir.call_site(node).stack_map.get().filter(|_| !tail) {
        context.last_call().set_stack_map(map.0);
    }
    disguised.into_iter().try_for_each(|(value, bits)| context.target.float_from_bits(context, value, bits))
}

/// Passes on each register that may hold a variable argument as it arrived. Those on the stack are in place.
fn forward_unnamed(context: &mut Context<'_>, signature: &Signature, operands: &mut Operands) -> Selected {
    /// No convention with variable arguments has more registers of one class for them.
    const MOST_REGISTERS: usize = 32;
    const VECTOR_BYTES: u8 = 16;
    if Assignment::of(context.conventions, signature)?.params != context.incoming.params {
        return Err(Unsupported(
            "a tail call that passes on variable arguments after other parameters than its caller's".into(),
        ));
    }
    // One class at a time, since on Windows an argument uses up the registers of both.
    let mut unnamed = RegSet::EMPTY;
    for ty in std::iter::once(context.ir.word).chain((!context.has_only_general_registers()).then_some(Type::F64)) {
        let mut longest = signature.clone();
        longest.params.extend(std::iter::repeat_n(ty.into(), MOST_REGISTERS));
        unnamed |= registers_among(&Assignment::of(context.conventions, &longest)?.params[signature.params.len()..]);
    }
    for reg in unnamed.iter() {
        let bytes = if context.machine.class_of(reg) == Class::Int { context.machine.word_bytes } else { VECTOR_BYTES };
        operands.push(Operand::input(context.arrival(reg, bytes)).fixed(reg));
    }
    Ok(())
}

/// The registers that hold nothing after a call, however it comes back.
fn destroyed_by(context: &Context<'_>, call: Value, assignment: &Assignment) -> RegSet {
    let (ir, conventions) = (context.ir, context.conventions);
    let site = ir.call_site(call);
    if !site.signature.convention.is_special() {
        return conventions.c.destroyed;
    }
    let destroyed = conventions.of(&site.signature).destroyed | registers_among(&assignment.results);
    // The unwinder and `longjmp` bring back only the registers that C keeps.
    let is_invoked = ir.blocks[ir.homes[call]]
        .body
        .last_chunk()
        .is_some_and(|&[before, last]| before == call && ir[last].op == Op::Invoke);
    if is_invoked || site.effects.intersects(Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE) {
        return destroyed | conventions.c.destroyed;
    }
    destroyed
}

/// Fails if a convention takes the register that the frame needs for its base pointer.
pub(crate) fn check_base_pointer(machine: &Machine, function: &Function) -> Selected {
    if !machine.needs_base_pointer(function) {
        return Ok(());
    }
    let base = machine.frame.base_pointer;
    let takes_it = |inst: &Inst| {
        function.set(inst.clobbers).contains(base)
            || function.operands_of(inst).iter().any(|operand| operand.constraint == Constraint::Fixed(base))
    };
    if function.insts.iter().any(takes_it) {
        let name = machine.register_names[base.index()];
        return Err(Unsupported(format!(
            "`preserve_none` takes {name}, which a stack that is both realigned and dynamic needs"
        )));
    }
    Ok(())
}

pub(crate) fn leave(context: &mut Context<'_>, node: Value) -> Selected {
    let (values, own) = (context.ir.operands(node), context.incoming);
    let mut operands = Operands::new();
    send(context, values, &context.ir.signature.results, &own.results, Anchor::Incoming, &mut operands)?;
    context.target.leave(context, values, &operands)
}

/// Stores the values that go on the stack, and then lists those that go in registers.
fn send(
    context: &mut Context<'_>,
    values: &[Value],
    params: &[Param],
    places: &[Place],
    area: Anchor,
    operands: &mut Operands,
) -> Selected {
    let ir = context.ir;
    let defined = values.iter().zip(params).zip(places).filter(|&((&value, _), _)| ir[value].op != Op::Undef);
    for ((&value, param), &place) in defined.clone() {
        if let Place::Stack(offset) = place {
            context.target.store_outgoing(context, value, param, area, offset as i32)?;
        }
    }
    let shared = context.share_constants(false);
    for ((&value, param), &place) in defined {
        if let Place::Reg(reg) = place {
            let in_int_register = context.machine.class_of(reg) == Class::Int;
            operands.push(Operand::input(context.target.outgoing(context, value, param, in_int_register)).fixed(reg));
        }
    }
    context.share_constants(shared);
    Ok(())
}
