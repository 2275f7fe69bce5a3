//! The layout of the frame, from the caller's arguments down to the stack pointer.

use super::Allocated;
use super::places::Place;
use crate::model::{self, Area};
use chordal_mach::{Anchor, Class, Frame, Reg, Slot};
use std::collections::{BTreeMap, BTreeSet};

impl Allocated<'_> {
    pub fn frame(&self, frame: &Frame) -> model::Frame {
        let (machine, request) = (self.describer.machine, &self.after.frame);
        let (stack_pointer, word) = (machine.frame.stack_pointer, u64::from(machine.word_bytes));
        let spell = |(base, offset): (Reg, i64)| format!("{}{offset:+}", self.describer.register(base));
        // Each area has its distance from the canonical frame address, were the stack not realigned.
        let fixed = |kind, name: &str, offset: i64, bytes| {
            let address = match frame.frame_pointer {
                Some(depth) => (machine.frame.frame_pointer, offset + i64::from(depth)),
                None => (stack_pointer, offset + frame.size as i64),
            };
            (offset, Area { kind, name: name.into(), address: spell(address), bytes, values: Vec::new() })
        };
        let mut areas = Vec::new();
        let parameters = self.after.insts.iter().filter(|inst| inst.anchor == Anchor::Incoming && inst.disp >= 0);
        if let Some(last) = parameters.map(|inst| inst.disp as u64).max() {
            areas.push(fixed("incoming", "arguments from the caller", 0, last + word));
        }
        let return_address = if machine.frame.link_register.is_none() { word } else { 0 };
        areas.push(fixed("return", "return address", -(return_address as i64), return_address));
        let home = u64::from(request.argument_home_bytes);
        areas.push(fixed("incoming", "variadic registers", -((return_address + home) as i64), home));
        for &(reg, offset) in &frame.saved {
            let class = machine.class_of(reg);
            let bytes = if class == Class::Int { word } else { machine.classes[class as usize].saved_bytes.into() };
            areas.push(fixed("saved", &format!("the caller's {}", self.describer.register(reg)), offset.into(), bytes));
        }
        let mut held: BTreeMap<Place, BTreeSet<u32>> = BTreeMap::new();
        for accesses in self.after.insts.iter().map(|inst| self.accesses(inst)) {
            accesses
                .reads
                .iter()
                .chain(&accesses.writes)
                .for_each(|&(place, value)| _ = held.entry(place).or_default().insert(value.0));
        }
        let mut tenants: BTreeMap<Slot, Vec<String>> = BTreeMap::new();
        for tenant in &self.after.tenants {
            tenants.entry(tenant.room).or_default().push(tenant.slot.to_string());
        }
        let housed: BTreeSet<Slot> = self.after.tenants.iter().map(|tenant| tenant.slot).collect();
        for (slot, info) in self.after.slots.iter().filter(|(slot, _)| !housed.contains(slot)) {
            let (base, offset) = frame.address(Anchor::Slot(slot), 0);
            let depth =
                frame.frame_pointer.filter(|_| base == machine.frame.frame_pointer).map_or(frame.size, u64::from);
            let kind = match slot {
                _ if base == Reg::NONE => continue,
                _ if Some(slot) == request.canary => "canary",
                _ if slot.index() < self.before.slots.len() => "variable",
                _ => "spill",
            };
            let values = held.remove(&Place::Slot(slot.0)).into_iter().flatten().collect();
            let name = tenants.get(&slot).map_or_else(|| slot.to_string(), |names| names.join(", "));
            areas.push((
                offset - depth as i64,
                Area { kind, name, address: spell((base, offset)), bytes: info.size, values },
            ));
        }
        let (offset, outgoing) =
            fixed("outgoing", "arguments of calls", -(frame.size as i64), request.outgoing_bytes.into());
        areas.push((offset, Area { address: spell((stack_pointer, 0)), ..outgoing }));
        areas.retain(|(_, area)| area.bytes > 0);
        areas.sort_by_key(|&(offset, _)| std::cmp::Reverse(offset));

        let (mut padded, mut top) = (Vec::new(), 0);
        let padding = |bytes: i64| {
            (bytes > 0).then(|| Area {
                kind: "padding",
                name: "padding".into(),
                address: String::new(),
                bytes: bytes as u64,
                values: Vec::new(),
            })
        };
        for (offset, area) in areas {
            padded.extend(padding(top - offset - area.bytes as i64));
            padded.push(area);
            top = top.min(offset);
        }
        padded.extend(padding(top + frame.size as i64));
        let notes = [
            (top < -(frame.size as i64)).then(|| "It makes no calls, so it keeps data below the stack pointer, in the red zone.".into()),
            frame.frame_pointer.map(|_| format!("It keeps a frame pointer, in {}.", self.describer.register(machine.frame.frame_pointer))),
            frame.realign.map(|align| format!("The prologue rounds the stack pointer down to a multiple of {align}, which may add padding above the slots.")),
            frame.dynamic.then(|| "It takes more stack as it runs, between the slots and the arguments of calls.".into()),
        ];
        model::Frame {
            size: frame.size.max(top.unsigned_abs()),
            notes: notes.into_iter().flatten().collect(),
            areas: padded,
        }
    }
}
