//! Moves between the lanes of vectors and scalars, where an instruction does better than a shuffle.

use super::bits::{Bits, HALF};
use super::lane_width;
use super::operation::{Input, Operation, lone_operation, operation};
use super::origins::{Origin, Origins};
use super::plan::{ANY, Order};
use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::row::Forms;
use crate::x86::select::{Select, Source, sized};
use crate::x86::table::*;
use chordal_ir::{Features, Op, Type, Value};
use chordal_mach::{Class, Operand, VReg};
use smallvec::SmallVec;

/// For each lane, the scalar that is put there.
type Scalars = SmallVec<[Option<Value>; HALF]>;

impl Select<'_, '_> {
    /// A `BuildVector`, or an `InsertLane` together with those before it.
    pub(super) fn insert_lanes(&mut self, value: Value) -> VReg {
        let ty = self.ir.ty(value);
        let (base, scalars) = self.inserted(value);
        let bytes = lane_width(ty).bytes() as usize;
        let origins_with = |wanted: &dyn Fn(Value) -> bool| {
            Origins::new(self.ir, self.size_in_bytes(value), |at| match scalars[at / bytes] {
                Some(scalar) if wanted(scalar) => Origin::Byte(scalar, (at % bytes) as u8),
                Some(_) => Origin::Any,
                None => base.map_or(Origin::Any, |base| Origin::Byte(base, at as u8)),
            })
        };
        let is_variable =
            |scalar: Value| !self.is_constant(scalar) || !matches!(self.node(scalar).op, Op::Const | Op::Undef);
        let (all, rest) = (origins_with(&|_| true), origins_with(&|scalar| !is_variable(scalar)));
        let variables: SmallVec<[(usize, Value); HALF]> = scalars
            .iter()
            .enumerate()
            .filter_map(|(at, &scalar)| Some((at, scalar.filter(|&it| is_variable(it))?)))
            .collect();

        let is_bare = rest.0.iter().all(|&origin| origin == Origin::Any);
        let is_first_of_nothing = matches!(variables[..], [(0, _)])
            && rest.0.iter().all(|origin| matches!(origin, Origin::Any | Origin::Constant(0)));
        let is_shuffled = |&(at, scalar): &(usize, Value)| {
            self.insertion(ty, at, scalar).is_none()
                || self.node(scalar).op == Op::ExtractLane
                || ty.element().is_float() && !self.can_fold_load(scalar)
        };
        let repeats = variables.len() > all.sources().len();
        if (is_first_of_nothing && bytes >= 4 || repeats || variables.iter().all(is_shuffled))
            && let Some(vector) = self.gathered(all, ty)
        {
            return vector;
        }
        let has_insertions = variables.iter().all(|&(at, scalar)| self.insertion(ty, at, scalar).is_some());
        if !has_insertions && (is_bare || variables.len() > 2) {
            let inserted = self.interleave_lanes(ty, &variables);
            return if is_bare { inserted } else { self.blend_lanes(ty, rest, inserted, &variables) };
        }
        let (mut vector, mut remaining) = (None, &variables[..]);
        if let [(0, first), others @ ..] = remaining
            && is_bare
        {
            (vector, remaining) = (Some(self.in_register((*first).into(), HALF)), others);
        }
        let start = vector.unwrap_or_else(|| self.gathered(rest, ty).expect("it has at most a vector and constants"));
        remaining.iter().fold(start, |vector, &(at, scalar)| self.insert(ty, vector, at, scalar))
    }

    /// The scalars that a node and those which it absorbs put in a vector, and that vector.
    fn inserted(&self, value: Value) -> (Option<Value>, Scalars) {
        let mut scalars = Scalars::from_elem(None, self.ir.ty(value).lanes() as usize);
        let mut vector = value;
        loop {
            let node = self.node(vector);
            match node.op {
                _ if vector != value && (node.is_pinned() || !self.can_absorb(vector)) => break,
                Op::InsertLane => {
                    let at = self.ir.constant(node.c()).unwrap_or(0) as usize % scalars.len();
                    scalars[at].get_or_insert(node.b());
                }
                Op::BuildVector => {
                    scalars.iter_mut().zip(self.ir.operands(vector)).for_each(|(lane, &it)| _ = lane.get_or_insert(it));
                    return (None, scalars);
                }
                _ => break,
            }
            vector = node.a();
        }
        (Some(vector), scalars)
    }

    /// The instruction that puts a scalar in a lane, if there is one.
    fn insertion(&self, ty: Type, at: usize, scalar: Value) -> Option<Operation> {
        let (width, has_sse4) = (lane_width(ty), self.has(Features::SSE4_1));
        let forms = match ty.element() {
            Type::I16 => PINSRW,
            Type::I8 if has_sse4 => PINSRB,
            Type::I32 | Type::I64 if has_sse4 => PINSR,
            Type::F32 if has_sse4 => return Some(operation(INSERTPS, false).imm(at << 4)),
            Type::I64 | Type::F64 if self.can_fold_load(scalar) => {
                let rm = [MOVLP, MOVHP][at].rm;
                return Some(operation(Forms { rr: rm, ..[MOVLP, MOVHP][at] }, false));
            }
            _ => return None,
        };
        Some(operation(forms, false).at(width).imm(at))
    }

    fn insert(&mut self, ty: Type, vector: VReg, at: usize, scalar: Value) -> VReg {
        let bytes = lane_width(ty).bytes() as usize;
        let Some(inserts) = self.insertion(ty, at, scalar) else {
            let pick = |lane: usize| match lane {
                _ if lane == at => Order::pick(1, 0),
                _ if lane < ty.lanes() as usize => Order::pick(0, lane * bytes),
                _ => ANY,
            };
            return self.reordered_as(ty, Order::of_lanes(HALF, bytes, pick), [vector.into(), scalar.into()]);
        };
        let scalar = match self.foldable_part(scalar, bytes) {
            Some(part) => Input::Memory(self.address_of_part(part)),
            None => Input::Reg(self.reg(scalar)),
        };
        self.combine(inserts, vector, scalar)
    }

    /// Interleaves neighbours, in lanes that double in width at each step.
    fn interleave_lanes(&mut self, ty: Type, scalars: &[(usize, Value)]) -> VReg {
        let mut parts = SmallVec::<[Option<Input>; HALF]>::from_elem(None, ty.lanes() as usize);
        scalars.iter().for_each(|&(at, scalar)| parts[at] = Some(scalar.into()));
        let mut bytes = lane_width(ty).bytes() as usize;
        while parts.len() > 1 {
            let join = |pair: &[Option<Input>]| {
                let Some(high) = pair[1] else { return pair[0] };
                let pick = |at: usize| if pair.get(at).is_some_and(Option::is_some) { Order::pick(at, 0) } else { ANY };
                Some(self.reordered_as(ty, Order::of_lanes(HALF, bytes, pick), [pair[0].unwrap_or(high), high]).into())
            };
            parts = parts.chunks(2).map(join).collect();
            bytes *= 2;
        }
        self.in_register(parts[0].unwrap_or(Bits::ZERO.into()), HALF)
    }

    /// The vector with these origins, but with the lanes of `inserted` where there are scalars.
    fn blend_lanes(&mut self, ty: Type, rest: Origins, inserted: VReg, scalars: &[(usize, Value)]) -> VReg {
        let (bytes, rest) =
            (lane_width(ty).bytes() as usize, self.gathered(rest, ty).expect("it has a vector and constants"));
        let pick = |lane: usize| Order::pick(usize::from(scalars.iter().any(|&(at, _)| at == lane)), lane * bytes);
        self.reordered_as(ty, Order::of_lanes(HALF, bytes, pick), [rest.into(), inserted.into()])
    }

    /// An integer that is a lane of a vector, or all of a short one.
    pub(super) fn extract_integer(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (vector, width) = (node.a(), self.width(node.ty));
        let index = if node.op == Op::ExtractLane { self.ir.constant(node.b()).unwrap_or(0) } else { 0 };
        let (lane, bytes) = (index as usize % self.ir.ty(vector).lanes() as usize, width.bytes() as usize);
        let result = self.temp_for(node.ty);
        if let Some(part) = self.loaded_part(vector, lane * bytes, bytes, self.use_count(vector) == 1 || lane > 0) {
            let (forms, memory) = ([MOVZX8, MOVZX16, MOV, MOV][width as usize], self.address_of_part(part));
            self.emit_with_memory(sized(forms.rm, width.max(W32)), &[Operand::result(result)], memory);
            return result;
        }
        let (opcode, at) = match width {
            _ if lane == 0 => {
                let whole = self.reg(vector);
                return self.move_from_xmm(whole, width.max(W32));
            }
            W8 if self.has(Features::SSE4_1) => (PEXTRB, lane),
            W8 | W16 => (PEXTRW, lane * bytes / 2),
            W32 | W64 if self.has(Features::SSE4_1) => (PEXTR, lane),
            W32 | W64 => {
                let pick = |at: usize| if at == 0 { Order::pick(0, lane * bytes) } else { ANY };
                let first = self.reordered(Order::of_lanes(HALF, bytes, pick), [vector.into(); 2]);
                return self.move_from_xmm(first, width);
            }
        };
        let operands = [Operand::result(result), self.input(vector)];
        self.emit(lone_operation(opcode, false).at(width).imm(at).inst(), &operands);
        if opcode != PEXTRW || (lane * bytes).is_multiple_of(2) {
            return result;
        }
        let upper = self.temp_for(node.ty);
        self.update(SHR, W32, upper, result, Source::Imm(8));
        upper
    }

    pub(super) fn move_from_xmm(&mut self, vector: VReg, width: Width) -> VReg {
        let result = self.temp(Class::Int, width.bytes() as u8);
        self.emit(sized(MOV_FROM_XMM, width), &[Operand::result(result), Operand::input(vector)]);
        result
    }
}
