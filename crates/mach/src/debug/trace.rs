//! Remembers which instruction each item of the final stream came from, beside the stream and not in it.
//!
//! A peephole therefore sees the same items with debug information as without. What it has moved is found afterwards,
//! by comparing the stream with a copy.

use crate::{Function, Item, RealInst, Reg, SourcePos, Stream};

/// No peephole joins two instructions that are further apart than this.
const PEEPHOLE_REACH: usize = 12;

/// What items do for their instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// They are its code.
    Code,
    /// They build the frame, take it down or jump, on the way to it.
    Prologue,
    Epilogue,
    Jump,
}

/// The items from one position of the stream up to the next origin's.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    item: u32,
    pub inst: usize,
    pub role: Role,
    /// Whether the frame exists where they start.
    pub framed: bool,
}

/// Where an item came from.
#[derive(Clone, Copy)]
pub(super) struct Provenance {
    /// Indexes [`Trace::origins`].
    pub origin: usize,
    /// An instruction has been moved across it, so that its registers and memory are not as they were.
    pub is_disturbed: bool,
}

#[derive(Default)]
pub(crate) struct Trace {
    is_on: bool,
    pub(super) origins: Vec<Origin>,
    before_peephole: Vec<Item>,
}

impl Trace {
    /// Starts on a function. A listing shows positions even where there is no debug information.
    pub fn start(&mut self, function: &Function, listing: bool) {
        self.is_on =
            function.debug.is_some() || listing && function.insts.iter().any(|inst| inst.position != SourcePos::NONE);
        self.origins.clear();
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// Says where the items that come next are from.
    #[inline]
    pub fn note(&mut self, stream: &Stream, inst: u32, role: Role, framed: bool) {
        if self.is_on {
            self.origins.push(Origin { item: stream.items.len() as u32, inst: inst as usize, role, framed });
        }
    }

    /// Runs between emission and the peephole.
    pub fn seal(&mut self, stream: &mut Stream) {
        stream.numbers.clear();
        if self.is_on {
            stream.numbers.extend(0..stream.items.len() as u32);
            self.before_peephole.clone_from(&stream.items);
        }
    }

    /// The provenance of each item that the peephole has left.
    pub(super) fn provenances(&self, stream: &Stream) -> Vec<Provenance> {
        assert_eq!(stream.numbers.len(), stream.items.len(), "a peephole drops the numbers of the items that it drops");
        let old = &self.before_peephole;
        let mut new = vec![None; old.len()];
        stream.numbers.iter().zip(&stream.items).for_each(|(&number, item)| new[number as usize] = Some(item));
        let origin = |item: usize| self.origins.partition_point(|it| it.item as usize <= item).saturating_sub(1);
        let mut all: Vec<_> = (0..old.len()).map(|at| Provenance { origin: origin(at), is_disturbed: false }).collect();
        for (at, item) in old.iter().enumerate() {
            let Item::Inst(inst) = item else { continue };
            all[at].is_disturbed |= at > 0 && new[at] != Some(item) && new[at] == Some(&old[at - 1]);
            if new[at].is_some() {
                continue;
            }
            // An instruction that has gone may have been joined to a changed one with which it shared a register.
            let is_partner = |&other: &usize| match (&old[other], new[other]) {
                (Item::Inst(was), Some(is)) => *is != old[other] && share_register(inst, was),
                _ => false,
            };
            let earlier = (at.saturating_sub(PEEPHOLE_REACH)..at).find(is_partner);
            let later = (at + 1..old.len().min(at + 1 + PEEPHOLE_REACH)).rfind(is_partner);
            if at + 1 < old.len() && is_partner(&(at + 1)) {
                all[at + 1].origin = all[at].origin;
            } else if at == 0 || !is_partner(&(at - 1)) {
                let crossed = &mut all[earlier.unwrap_or(at) + 1..later.unwrap_or(at) + 1];
                crossed.iter_mut().for_each(|each| each.is_disturbed = true);
            }
        }
        stream.numbers.iter().map(|&number| all[number as usize]).collect()
    }
}

fn share_register(a: &RealInst, b: &RealInst) -> bool {
    a.regs.iter().any(|reg| *reg != Reg::NONE && b.regs.contains(reg))
}
