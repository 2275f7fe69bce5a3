//! Lays out the frame from the final instructions: what they write, call and address.
//!
//! The slots with the most references for their size lie nearest their base register, where offsets are short.
//! The stack protector's tiers come before that.
//!
//! ```text
//! slot0: 400 bytes, 2 references          sp + 8      slot0
//! slot1: 8 bytes, 5 references            sp + 0      slot1
//! r3 is written, and callee-saved         above them  the saved r3
//! ```

use super::FinishError;
use crate::{
    Anchor, AsmArgument, Class, Constraint, Facts, Frame, Function, Inst, Machine, Opcode, Reg, RegSet, Signing, Slot,
    SlotInfo,
};
use chordal_base::{BitSet, Block, Table};

/// Offsets from the CFA must fit 32 signed bits, in instructions and in unwind tables.
const MOST_BYTES: u64 = i32::MAX as u64 - PAGE_BYTES;
/// The smallest guard that a stack has.
const PAGE_BYTES: u64 = 4096;
/// A short offset saves the same bytes however often it runs, so frequency counts only up to this.
const MOST_REFERENCE_WEIGHT: f32 = 4.0;

#[derive(Default)]
pub(super) struct FrameLayout {
    pub frame: Frame,
    /// The frame as it is on entry, for the code before the prologue and after an epilogue.
    pub bare: Frame,
    /// The blocks that cannot run without the frame.
    pub users: BitSet<Block>,
    /// The blocks that may put an address in the frame into a register, and those that reach memory through a register.
    pub takers: BitSet<Block>,
    pub followers: BitSet<Block>,
    written: RegSet,
    calls: bool,
    weights: Table<Slot, f32>,
    order: Vec<Slot>,
}

impl super::Finisher {
    /// The frame of the function that was finished last.
    pub fn frame(&self) -> &Frame {
        &self.layout.frame
    }
}

/// The registers that the prologue must save if the function changes them.
fn preserved(machine: &Machine, function: &Function) -> RegSet {
    (function.frame.saved.kept - function.frame.reserved) | machine.frame.link_register.into_iter().collect()
}

impl FrameLayout {
    pub fn compute(&mut self, machine: &Machine, function: &Function) -> Result<(), FinishError> {
        let return_address = if machine.frame.link_register.is_some() { 0 } else { machine.word_bytes };
        self.bare.saves_end = return_address.into();
        self.bare.size = return_address.into();
        self.bare.incoming = Some((machine.frame.stack_pointer, return_address.into()));
        self.bare.windows = function.frame.windows;
        self.frame.windows = function.frame.windows;
        self.survey(machine, function);
        if function.frame.naked {
            self.frame.clone_from(&self.bare);
            let is_at_bottom = |inst: &Inst| matches!(inst.anchor, Anchor::Outgoing | Anchor::Dynamic);
            let is_bare = self.order.is_empty() && !function.frame.dynamic && !function.insts.iter().any(is_at_bottom);
            return if is_bare { Ok(()) } else { Err(FinishError::NakedWithFrame) };
        }
        self.frame.variables = function.slots.len() - function.spill_slots;
        self.place_saves(machine, function);
        self.place_slots(machine, function)
    }

    /// Whether there is a frame. One that lies in the red zone has slots, although its prologue is empty.
    pub fn is_needed(&self) -> bool {
        self.frame.size != self.bare.size || !self.order.is_empty() || self.frame.signs
    }

    /// About how many instructions take the frame down.
    pub fn epilogue_length(&self) -> usize {
        self.frame.saved.len() + usize::from(self.frame.size > self.frame.saves_end.into())
    }

    fn survey(&mut self, machine: &Machine, function: &Function) {
        let facts = &machine.frame;
        let preserved = preserved(machine, function);
        (self.written, self.calls) = (RegSet::EMPTY, function.frame.assembly_calls);
        self.weights.reset(function.slots.len(), 0.0);
        for blocks in [&mut self.users, &mut self.takers, &mut self.followers] {
            blocks.reset(function.blocks.len());
        }
        for (block, data) in function.blocks.iter() {
            let weight = 1.0 + data.frequency.min(MOST_REFERENCE_WEIGHT);
            let (mut touched, mut uses_frame) = (RegSet::EMPTY, false);
            let (mut takes, mut follows) = (false, false);
            for inst in function.insts_of(block) {
                let inst_facts = machine.facts(inst.opcode).facts;
                if matches!(inst.opcode, Opcode::UNDEF | Opcode::KEEP) || inst_facts.contains(Facts::LEAVES) {
                    continue;
                }
                for operand in function.operands_of(inst) {
                    if operand.constraint == Constraint::Reserved {
                        let is_base = [facts.stack_pointer, facts.frame_pointer].contains(&operand.reg);
                        uses_frame |= is_base && inst.anchor != Anchor::Incoming;
                        takes |= is_base && inst.anchor == Anchor::None;
                    } else if operand.reg != Reg::NONE {
                        touched.insert(operand.reg);
                        if inst.opcode == Opcode::SWAP || operand.is_def() && inst.opcode != Opcode::ARRIVE {
                            self.written.insert(operand.reg);
                        }
                    }
                }
                let clobbers = function.set(inst.clobbers);
                (touched, self.written) = (touched | clobbers, self.written | clobbers);
                self.calls |= inst_facts.contains(Facts::CALL);
                uses_frame |= inst_facts.contains(Facts::CALL) || inst.opcode == Opcode::ASM;
                let accesses = inst_facts.intersects(Facts::LOADS | Facts::STORES);
                takes |= inst.anchor.is_in_frame() & !accesses | (inst.opcode == Opcode::ASM);
                follows |= accesses & (inst.anchor == Anchor::None);
                match inst.anchor {
                    Anchor::Slot(slot) => {
                        self.weights[slot] += weight;
                        uses_frame = true;
                    }
                    Anchor::Outgoing | Anchor::Dynamic => uses_frame = true,
                    Anchor::Incoming => uses_frame |= inst.disp < 0,
                    _ => {}
                }
            }
            if uses_frame || !(touched & preserved).is_empty() {
                self.users.insert(block);
                if takes {
                    self.takers.insert(block);
                }
            }
            if follows {
                self.followers.insert(block);
            }
        }
        for argument in function.asms.iter().flat_map(|asm| &asm.arguments) {
            if let AsmArgument::Slot { slot, .. } = *argument {
                self.weights[slot] += 1.0;
            }
        }
        for tenant in &function.tenants {
            self.weights[tenant.room] += std::mem::take(&mut self.weights[tenant.slot]);
        }
        self.order.clear();
        self.order.extend(function.slots.keys().filter(|&slot| self.weights[slot] > 0.0));
    }

    fn place_saves(&mut self, machine: &Machine, function: &Function) {
        let (facts, frame) = (&machine.frame, &mut self.frame);
        let home = function.frame.argument_home_bytes;
        let record_bytes = 2 * u32::from(machine.word_bytes);
        let below = if function.frame.points_at_record { record_bytes } else { facts.frame_pointer_offset };
        frame.frame_pointer = machine.needs_frame_pointer(function).then_some(home + below);
        frame.base_pointer = machine.needs_base_pointer(function);
        frame.dynamic = function.frame.dynamic;
        let mut saved = self.written;
        if function.frame.saves_all {
            saved |= function.frame.saved.kept;
        }
        if frame.frame_pointer.is_some() {
            saved.insert(facts.frame_pointer);
        }
        if frame.base_pointer {
            saved.insert(facts.base_pointer);
        }
        if let Some(link) = facts.link_register.filter(|_| self.calls || frame.frame_pointer.is_some()) {
            saved.insert(link);
        }
        let mut depth = self.bare.saves_end + home;
        frame.saved.clear();
        let saved = saved & preserved(machine, function);
        frame.signs = facts.link_register.is_some_and(|link| match function.frame.signing {
            Signing::None => false,
            Signing::IfSaved => saved.contains(link),
            Signing::Always => true,
        });
        for &reg in function.frame.saved.order.iter().filter(|&&reg| saved.contains(reg)) {
            let bytes = u32::from(match machine.class_of(reg) {
                Class::Int => machine.word_bytes,
                class => machine.classes[class as usize].saved_bytes,
            });
            depth = (depth + bytes).next_multiple_of(bytes);
            frame.saved.push((reg, -(depth as i32)));
        }
        frame.saves_end = depth.next_multiple_of(facts.save_area_align.max(1));
        if frame.windows && frame.frame_pointer.is_some() {
            frame.frame_pointer = Some(frame.saves_end);
        }
    }

    fn place_slots(&mut self, machine: &Machine, function: &Function) -> Result<(), FinishError> {
        let (facts, request) = (&machine.frame, &function.frame);
        self.frame.call_align = facts.stack_align.max(request.outgoing_align);
        let stack_align = u64::from(self.frame.call_align);
        let realigned = machine.needs_realignment(function);
        let from_frame_pointer = request.dynamic && !realigned;
        self.sort_slots(function, from_frame_pointer);
        let outgoing =
            u64::from(request.outgoing_bytes).next_multiple_of(if request.dynamic { stack_align } else { 1 });
        let (top, slot_align) = self.stack_slots(function, outgoing)?;

        // A machine with a link register keeps its stack aligned at all times, and the others only at calls.
        let always_aligned = self.calls || request.dynamic || realigned || facts.link_register.is_some();
        // Windows' tables give the places of vector registers in units of their size.
        let is_vector = |&(reg, _): &(Reg, i32)| machine.class_of(reg) == Class::Float;
        let always_aligned = always_aligned || (request.windows && self.frame.saved.iter().any(is_vector));
        let align = if always_aligned { stack_align } else { slot_align.max(machine.word_bytes.into()) };
        let frame = &mut self.frame;
        let saves_end = u64::from(frame.saves_end);
        let depth = (saves_end + top).next_multiple_of(align);
        frame.realign = realigned.then_some(slot_align.max(stack_align) as u32);
        let reach = depth + u64::from(frame.realign.unwrap_or(0));
        if reach > MOST_BYTES {
            return Err(FinishError::FrameTooLarge(reach));
        }
        // A call that pushes its return address is itself a probe.
        let unprobed = if facts.link_register.is_some() { Frame::UNPROBED_BYTES } else { PAGE_BYTES };
        frame.probe = request.probe_stack && (request.dynamic || reach - saves_end >= unprobed);
        // Probes follow the stack pointer, and would miss what lies below it.
        let in_red_zone = if always_aligned || request.no_red_zone || frame.probe { 0 } else { facts.red_zone.into() };
        frame.size = depth.saturating_sub(in_red_zone).max(saves_end);

        let (base, below_cfa) = match frame.frame_pointer {
            Some(distance) if from_frame_pointer => (facts.frame_pointer, u64::from(distance)),
            _ if frame.base_pointer => (facts.base_pointer, frame.size),
            _ => (facts.stack_pointer, frame.size),
        };
        for &slot in &self.order {
            let (offset, info) = (frame.slots[slot].1 as u64, function.slots[slot]);
            let aligned = (if realigned { offset } else { depth - offset }).is_multiple_of(info.align.into());
            assert!(aligned && offset >= outgoing && offset + info.size + saves_end <= depth, "{slot} is misplaced");
            frame.slots[slot] = (base, offset as i64 + below_cfa as i64 - depth as i64);
        }
        for tenant in &function.tenants {
            let (base, start) = frame.slots[tenant.room];
            frame.slots[tenant.slot] = (base, start + tenant.offset as i64);
        }
        frame.incoming = Some(match frame.frame_pointer {
            Some(distance) => (facts.frame_pointer, distance.into()),
            None => (facts.stack_pointer, frame.size as i64),
        });
        frame.outgoing = Some((facts.stack_pointer, outgoing as i64));
        Ok(())
    }

    /// Orders the slots from the bottom of the frame up.
    fn sort_slots(&mut self, function: &Function, base_is_above: bool) {
        for &slot in &self.order {
            self.weights[slot] /= function.slots[slot].size.max(1) as f32;
        }
        self.order.sort_unstable_by(|&a, &b| self.weights[b].total_cmp(&self.weights[a]).then(a.cmp(&b)));
        if base_is_above {
            self.order.reverse();
        }
        if function.frame.canary.is_some() {
            self.order.sort_by_key(|&slot| function.slots[slot].tier);
        }
    }

    /// Gives each slot its offset from the bottom of the frame. Returns where they end, and their largest alignment.
    fn stack_slots(&mut self, function: &Function, bottom: u64) -> Result<(u64, u64), FinishError> {
        self.frame.slots.reset(function.slots.len(), (Reg::NONE, 0));
        // The latest padding, which a smaller slot of the same tier may fill.
        let (mut hole, mut hole_tier) = (0u64..0, 0);
        let (mut top, mut largest) = (bottom, 1);
        for &slot in &self.order {
            let SlotInfo { size, align, tier } = function.slots[slot];
            let align = u64::from(align);
            if size > MOST_BYTES {
                return Err(FinishError::FrameTooLarge(size));
            }
            let mut offset = hole.start.next_multiple_of(align);
            if size > 0 && offset + size <= hole.end && tier == hole_tier {
                hole.start = offset + size;
            } else {
                offset = top.next_multiple_of(align);
                if offset > top {
                    hole = top..offset;
                    hole_tier = tier;
                }
                top = offset + size;
            }
            self.frame.slots[slot].1 = offset as i64;
            largest = largest.max(align);
        }
        self.order.sort_unstable_by_key(|&slot| (self.frame.slots[slot].1, function.slots[slot].size));
        if function.frame.canary.is_some() {
            self.close_up_to_canary(function, top);
        }
        let start = |slot: Slot| self.frame.slots[slot].1 as u64;
        let disjoint = |pair: &[Slot]| start(pair[0]) + function.slots[pair[0]].size <= start(pair[1]);
        assert!(self.order.windows(2).all(disjoint), "slots overlap");
        Ok((top, largest))
    }

    /// Moves the padding from above the slots to below them, where it cannot hide a short overrun.
    fn close_up_to_canary(&mut self, function: &Function, mut top: u64) {
        for &slot in self.order.iter().rev().take_while(|&&slot| function.slots[slot].tier > 0) {
            let SlotInfo { size, align, .. } = function.slots[slot];
            top -= size;
            top -= top % u64::from(align);
            self.frame.slots[slot].1 = top as i64;
        }
    }
}
