//! Interleaved accesses, as a vectoriser writes them for an array of structures: one long load that shuffles take
//! every second, third or fourth lane from, or the store of a shuffle that does the reverse.
//!
//! ```text
//! %pixels: i8x48 = load %p
//! %red = shuffle %pixels, undef, 0, 3, .., 45        =>    %red, %green, %blue = intrinsic "aarch64.neon.ld3" %p
//! %blue = shuffle %pixels, undef, 2, 5, .., 47
//! ```
//!
//! If the last member is not read, the load ends early and its length may be odd. It is then covered with whole
//! registers, the last of which overlaps. Either way the ordinary load is made as well, and dies unless it has other users.

use super::Rebuild;
use crate::legalize::rules::{BASE_BITS, vector_of};
use crate::legalize::vector::Indices;
use chordal_ir::{Build, Function, Intrinsic, Op, Type, Value, Values};
use hashbrown::HashMap;

/// No target interleaves more registers than this.
const MOST_MEMBERS: u32 = 4;

/// For each old load that a strided shuffle reads, the stride and what has been made for it.
#[derive(Default)]
pub(super) struct Groups(HashMap<Value, (u32, Loaded)>);

#[derive(Clone)]
enum Loaded {
    Nothing,
    /// A vector for each member.
    Members(Values),
    /// Registers that cover the load. The last ends where that does.
    Registers(Values),
}

fn indices(function: &Function, shuffle: Value) -> Indices {
    function.operands(shuffle)[2..].iter().map(|&index| function.constant(index).map(|index| index as u32)).collect()
}

/// The member and the stride of a shuffle that takes every so many lanes of its first source.
fn strided(function: &Function, shuffle: Value) -> Option<(u32, u32)> {
    let (indices, available) = (indices(function, shuffle), function.ty(function.operands(shuffle)[0]).lanes());
    let (member, stride) = (indices[0]?, available.div_ceil(indices.len() as u32));
    let is_regular =
        (0..).zip(&indices).all(|(at, &index)| index == Some(member + at * stride).filter(|&it| it < available));
    (indices.len() > 1 && stride > 1 && member < stride && is_regular).then_some((member, stride))
}

/// The first lane of each of `count` runs of the sources, if the shuffle takes a lane from each in turn.
fn interleaved_runs(indices: &[Option<u32>], count: usize, available: u32) -> Option<Vec<u32>> {
    let length = Some(indices.len() / count).filter(|length| length * count == indices.len())? as u32;
    let run = |member: usize| {
        let start = indices[member].filter(|start| start + length <= available)?;
        indices[member..].iter().step_by(count).zip(start..).all(|(&index, at)| index == Some(at)).then_some(start)
    };
    (0..count).map(run).collect()
}

impl Groups {
    pub fn find(&mut self, function: &Function) {
        self.0.clear();
        for (shuffle, _) in function.nodes.iter().filter(|(_, node)| node.op == Op::Shuffle) {
            let source = function.operands(shuffle)[0];
            if function[source].op == Op::Load
                && function[source].access().is_plain()
                && let Some((_, stride)) = strided(function, shuffle)
            {
                self.0.entry(source).or_insert((stride, Loaded::Nothing));
            }
        }
    }
}

impl Rebuild<'_> {
    /// The instruction for `count` members of this type, and the register of each that one use of it moves.
    fn interleaving(&self, count: u32, member: Type, stores: bool) -> Option<(Intrinsic, Type)> {
        let rules = self.emitter.rules;
        let part = vector_of(member.element(), rules.lanes_per_register(member)?);
        Some((rules.legality.interleaving(count, part.integers(rules.word), stores)?, part))
    }

    /// Loads what the strided shuffles of the old node `load` will want.
    pub(super) fn load_group(&mut self, load: Value, address: Value) {
        let Some(&(stride, _)) = self.tables.groups.0.get(&load) else { return };
        let (ty, word) = (self.old.ty(load), self.old.word);
        let member = Type::vector(ty.element(), ty.lanes() / stride).filter(|it| it.lanes() * stride == ty.lanes());
        let loaded = match member.and_then(|member| Some((member, self.interleaving(stride, member, false)?))) {
            Some((member, (intrinsic, part))) => {
                let mut columns = vec![Values::new(); stride as usize];
                for offset in (0..ty.bytes(word)).step_by((stride * part.bytes(word)) as usize) {
                    let (from, types) =
                        (self.emitter.offset(address, offset.into()), vec![part.integers(word); stride as usize]);
                    let node = self.emitter.builder.multi(Op::EffectIntrinsic, &types, &[from], intrinsic.aux());
                    let results: Values = self.emitter.builder.function().results(node).collect();
                    for (column, result) in columns.iter_mut().zip(results) {
                        column.push(self.emitter.bitcast(part, result));
                    }
                }
                Loaded::Members(columns.iter().map(|column| self.emitter.concatenate(member, column)).collect())
            }
            None => self.cover(load, address).map_or(Loaded::Nothing, Loaded::Registers),
        };
        self.tables.groups.0.insert(load, (stride, loaded));
    }

    /// Whole registers for a load that would be done lane by lane.
    fn cover(&mut self, load: Value, address: Value) -> Option<Values> {
        let (ty, rules) = (self.old.ty(load), self.emitter.rules);
        let part = Type::vector(ty.element(), BASE_BITS / ty.element().bits(rules.word))?;
        if rules.lanes_per_register(ty).is_some() || rules.lanes_per_register(part) != Some(part.lanes()) {
            return None;
        }
        let (bytes, step) = (ty.bytes(rules.word), part.bytes(rules.word));
        let last = bytes.checked_sub(step)?;
        let offsets = (0..bytes).step_by(step as usize).map(|offset| offset.min(last).into());
        Some(offsets.map(|offset| self.emitter.load_at(part, address, offset, self.old[load].access())).collect())
    }

    /// The new value of an old shuffle, if that takes a member of a group.
    pub(super) fn member_of_group(&mut self, shuffle: Value) -> Option<Value> {
        let (old, ty) = (self.old, self.old.ty(shuffle));
        let load = old.operands(shuffle)[0];
        let (stride, loaded) = self.tables.groups.0.get(&load)?.clone();
        let (member, _) = strided(old, shuffle).filter(|&(_, own)| own == stride)?;
        match loaded {
            Loaded::Nothing => None,
            Loaded::Members(members) => Some(members[member as usize]).filter(|&it| self.emitter.ty(it) == ty),
            Loaded::Registers(registers) => {
                let (each, lanes) = (self.emitter.ty(registers[0]).lanes(), old.ty(load).lanes());
                let (whole, overlap) = (lanes - lanes % each, lanes.next_multiple_of(each) - lanes);
                let moved = |index: Option<u32>| index.map(|index| if index < whole { index } else { index + overlap });
                let indices: Indices = indices(old, shuffle).into_iter().map(moved).collect();
                self.emitter.gather_all(ty, &registers, &indices)
            }
        }
    }

    /// Does the old node `store` by interleaving stores, if it is one and the target has them.
    pub(super) fn store_group(&mut self, store: Value, address: Value) -> bool {
        let (old, word) = (self.old, self.old.word);
        let (shuffle, ty) = (old[store].b(), old.ty(old[store].b()));
        if old[shuffle].op != Op::Shuffle || !old[store].access().is_plain() {
            return false;
        }
        let (indices, available) = (indices(old, shuffle), 2 * old.ty(old.operands(shuffle)[0]).lanes());
        let found = (2..=MOST_MEMBERS).find_map(|count| {
            let starts = interleaved_runs(&indices, count as usize, available)?;
            let member = Type::vector(ty.element(), ty.lanes() / count)?;
            Some((starts, self.interleaving(count, member, true)?))
        });
        let Some((starts, (intrinsic, part))) = found else { return false };
        let sources = [0, 1].map(|at| self.demand(old.operands(shuffle)[at]));
        for done in (0..ty.lanes() / starts.len() as u32).step_by(part.lanes() as usize) {
            let run = |start: &u32| (start + done..).take(part.lanes() as usize).map(Some).collect::<Indices>();
            let mut operands: Values =
                starts.iter().map(|start| self.emitter.rearrange(part, sources, &run(start))).collect();
            operands.iter_mut().for_each(|member| *member = self.emitter.bitcast(part.integers(word), *member));
            let offset = done * starts.len() as u32 * ty.element().bytes(word);
            operands.push(self.emitter.offset(address, offset.into()));
            self.emitter.builder.multi(Op::EffectIntrinsic, &[], &operands, intrinsic.aux());
        }
        true
    }
}
