//! Encodes a stream, and relaxes its branches.
//!
//! Whatever has a fixed size is encoded once. Branches and alignments are gaps in those bytes, and relaxation looks
//! only at the gaps. A branch starts in its shortest form and only ever grows, so the search ends. The
//! gap of a branch includes its padding, which gets its true place among the bytes before it once all sizes are known.
//!
//! On x86, where a short branch reaches 127 bytes, one that grows can push another out of range:
//!
//! ```text
//!                     at first    round 1     round 2
//!     jcc near        2 bytes     2           6
//!     jcc far         2           6           6
//!     124 bytes
//! near:
//!     200 bytes
//! far:
//! ```

use super::FinishError;
use super::padding::{Insertion, Padding};
use crate::{Anchor, BranchForm, Cfi, Code, Isa, Item, Label, Listing, Reloc, Sink, Stream};
use chordal_base::Table;

/// A chain of branches, each just in range until the next grows, takes a round for each. After this many rounds every
/// branch gets a form that reaches its label whatever the others become.
const MOST_ROUNDS: usize = 16;
/// The padding before a loop of one, two and three lines. It runs on each entry, at about ten bytes to a no-op, which
/// the shortest loops feel most. The longer a loop, the less one more line costs it.
const MOST_PADDING: [u32; 3] = [40, 50, 30];
/// More than any target's assembler makes of one statement of ordinary inline assembly.
const MOST_STATEMENT_BYTES: u32 = 16;

/// A place in the code: after so many of the fixed bytes and so many gaps.
#[derive(Clone, Copy, Default)]
struct Place {
    fixed: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling {
    Branch {
        item: u32,
        to: Label,
        forms: &'static [BranchForm],
        form: u8,
        /// If it is to be kept inside a window: the size of the instruction that it is fused to, or zero.
        lead: Option<u8>,
    },
    Align {
        item: u32,
        bytes: u32,
        most: u32,
    },
    /// Text for the system's assembler, of at most this size.
    Unknown(u32),
}

struct Gap {
    /// How many of the fixed bytes, and of their relocations, come before it.
    fixed: u32,
    relocs: u32,
    filling: Filling,
}

#[derive(Default)]
pub(super) struct Assembler {
    fixed: Sink,
    gaps: Vec<Gap>,
    /// The total size of the first `n` gaps.
    growth: Vec<u32>,
    labels: Table<Label, Place>,
    unwind: Vec<(Place, Cfi)>,
    padding: Option<Padding>,
    /// One for each padded branch, as a no-op before it.
    no_ops: Vec<Insertion>,
    insertions: Vec<Insertion>,
    scratch: Sink,
}

impl Assembler {
    /// Fills in the bytes, alignment, relocations, labels and unwind rules of `code`, and the padding of `loops` in
    /// the stream.
    pub fn assemble(
        &mut self,
        isa: &dyn Isa,
        stream: &mut Stream,
        loops: &[(Label, Option<Label>)],
        padding: Option<Padding>,
        code: &mut Code,
    ) -> Result<(), FinishError> {
        self.encode_fixed(isa, stream, padding)?;
        // The size of a loop is taken without the padding of branches, which depends on where the loop lands.
        self.padding = None;
        if !loops.is_empty() {
            self.relax()?;
            self.pad_loops(stream, loops, padding.is_some());
        }
        self.padding = padding;
        self.relax()?;
        self.place_padding(isa, stream)?;
        let alignment = |gap: &Gap| match (gap.filling, padding) {
            (Filling::Align { bytes, most: 1.., .. }, _) => bytes,
            (Filling::Branch { lead: Some(_), .. }, Some(padding)) => padding.window.bytes,
            _ => 1,
        };
        code.align = self.gaps.iter().map(alignment).fold(code.align, u32::max);
        let Sink { bytes, relocs } = self.fill_gaps(isa, stream)?;
        (code.bytes, code.relocs) = (bytes, relocs);
        code.labels = self.labels.values().iter().map(|&place| self.offset(place)).collect::<Vec<_>>().into();
        code.unwind = self.unwind.iter().map(|&(place, change)| (self.offset(place), change)).collect();
        Ok(())
    }

    fn relax(&mut self) -> Result<(), FinishError> {
        for round in 0.. {
            self.measure(round == MOST_ROUNDS);
            if !self.grow_branches(round == MOST_ROUNDS)? && round != MOST_ROUNDS {
                break;
            }
        }
        Ok(())
    }

    /// Lets each short loop move to the next line if it would otherwise span one more than it must.
    fn pad_loops(&mut self, stream: &mut Stream, loops: &[(Label, Option<Label>)], with_windows: bool) {
        let end = Place { fixed: self.fixed.bytes.len() as u32, gaps: self.gaps.len() as u32 };
        for &(first, after) in loops {
            let top = self.labels[first];
            let size = self.offset(after.map_or(end, |after| self.labels[after])) - self.offset(top);
            // A last branch that touched the end of the line would be pushed over it.
            let size = size + u32::from(with_windows);
            if let Filling::Align { item, bytes, most } = &mut self.gaps[top.gaps as usize - 1].filling {
                let spill_over = size.saturating_sub(1) % *bytes;
                let lines = size.div_ceil(*bytes).max(1) as usize;
                *most = MOST_PADDING.get(lines - 1).map_or(0, |&most| spill_over.min(most));
                stream.items[*item as usize] = Item::Align { bytes: *bytes, most: *most };
            }
        }
    }

    /// The last stream, with the form of each branch. The padding of a branch is an alignment there.
    pub fn listing(&self, stream: &Stream) -> Listing {
        let form = |gap: &Gap| if let Filling::Branch { form, .. } = gap.filling { Some(form) } else { None };
        let mut items = Vec::with_capacity(stream.items.len() + self.no_ops.len());
        let mut copied = 0;
        for no_op in &self.no_ops {
            items.extend(&stream.items[std::mem::replace(&mut copied, no_op.item as usize)..no_op.item as usize]);
            items.extend(self.padding.map(|padding| Item::Align { bytes: padding.window.bytes, most: no_op.bytes }));
        }
        items.extend(&stream.items[copied..]);
        let stream = Stream { items, labels: stream.labels, texts: stream.texts.clone(), numbers: Vec::new() };
        Listing { stream, forms: self.gaps.iter().filter_map(form).collect() }
    }

    fn encode_fixed(
        &mut self,
        isa: &dyn Isa,
        stream: &Stream,
        mut padding: Option<Padding>,
    ) -> Result<(), FinishError> {
        self.fixed.clear();
        self.gaps.clear();
        self.unwind.clear();
        self.labels.reset(stream.labels as usize, Place::default());
        let mut last_start = 0;
        for (at, item) in stream.items.iter().enumerate() {
            let here = Place { fixed: self.fixed.bytes.len() as u32, gaps: self.gaps.len() as u32 };
            let filling = match *item {
                Item::Inst(ref inst) | Item::Assembled(ref inst) => {
                    if let Anchor::Label(to) = inst.anchor
                        && let forms @ [_, ..] = isa.branch_forms(inst)
                    {
                        let lead = padding.filter(|_| matches!(item, Item::Inst(_))).map(|padding| {
                            let first = padding.before(&stream.items, at).map(|first| &stream.items[first]);
                            let fused = matches!(first, Some(Item::Inst(first)) if (padding.window.fuses)(first, inst));
                            if fused { (here.fixed - last_start) as u8 } else { 0 }
                        });
                        Filling::Branch { item: at as u32, to, forms, form: 0, lead }
                    } else {
                        last_start = here.fixed;
                        isa.encode(inst, &mut self.fixed)?;
                        continue;
                    }
                }
                Item::Align { bytes, most } => Filling::Align { item: at as u32, bytes, most },
                Item::Verbatim(text) => {
                    let statements = stream.texts[text as usize].text.split(['\n', ';']).count();
                    Filling::Unknown(statements as u32 * MOST_STATEMENT_BYTES)
                }
                Item::Byte(byte) => {
                    self.fixed.byte(byte);
                    continue;
                }
                Item::Label(label) => {
                    self.labels[label] = here;
                    padding.take_if(|padding| padding.cold == Some(label));
                    continue;
                }
                Item::Cfi(change) => {
                    self.unwind.push((here, change));
                    continue;
                }
                Item::Position(_) => continue,
            };
            self.gaps.push(Gap { fixed: here.fixed, relocs: self.fixed.relocs.len() as u32, filling });
        }
        Ok(())
    }

    fn offset(&self, place: Place) -> u32 {
        place.fixed + self.growth[place.gaps as usize]
    }

    /// Sums up the sizes of the gaps: as they are, or the `largest` that they can become.
    fn measure(&mut self, largest: bool) {
        let mut total = 0;
        self.growth.clear();
        self.growth.push(0);
        self.growth.extend(self.gaps.iter().map(|gap| {
            total += match gap.filling {
                Filling::Branch { forms, form, lead, .. } => {
                    let bytes = u32::from(forms[if largest { forms.len() - 1 } else { form.into() }].bytes);
                    let start = gap.fixed + total;
                    match (lead, &self.padding) {
                        (Some(lead), Some(_)) if largest => u32::from(lead) + 2 * bytes,
                        (Some(lead), Some(padding)) => padding.needed(start - u32::from(lead), start + bytes) + bytes,
                        _ => bytes,
                    }
                }
                Filling::Align { most, .. } if largest => most,
                Filling::Align { bytes, most, .. } => {
                    Some((gap.fixed + total).wrapping_neg() % bytes).filter(|&padding| padding <= most).unwrap_or(0)
                }
                Filling::Unknown(bytes) => bytes,
            };
            total
        }));
    }

    /// To a label from the start of the branch that ends gap `at`, if it has this `form`.
    fn distance(&self, at: usize, form: &BranchForm, to: Label) -> i64 {
        let start = self.gaps[at].fixed + self.growth[at + 1] - u32::from(form.bytes);
        i64::from(self.offset(self.labels[to])) - i64::from(start)
    }

    /// Returns whether any branch grew. Only a true distance, and no `estimate`, can be too far.
    fn grow_branches(&mut self, estimate: bool) -> Result<bool, FinishError> {
        let mut grew = false;
        let size = self.fixed.bytes.len() as i64 + i64::from(self.growth[self.gaps.len()]);
        for at in 0..self.gaps.len() {
            let Filling::Branch { item, to, forms, form, lead } = self.gaps[at].filling else { continue };
            let reach = &forms[usize::from(form)].reach;
            if reach.contains(&size) && reach.contains(&-size) {
                continue;
            }
            let distance = self.distance(at, &forms[if estimate { forms.len() - 1 } else { form.into() }], to);
            match forms[usize::from(form)..].iter().position(|form| form.reach.contains(&distance)) {
                Some(0) => {}
                None if !estimate => return Err(FinishError::BranchTooFar(distance.unsigned_abs())),
                steps => {
                    let form = steps.map_or(forms.len() as u8 - 1, |steps| form + steps as u8);
                    self.gaps[at].filling = Filling::Branch { item, to, forms, form, lead };
                    grew = true;
                }
            }
        }
        Ok(grew)
    }

    /// Decides where the padding of each branch goes, and moves the labels of debug information that come after it.
    fn place_padding(&mut self, isa: &dyn Isa, stream: &Stream) -> Result<(), FinishError> {
        self.no_ops.clear();
        self.insertions.clear();
        let Some(padding) = self.padding else { return Ok(()) };
        for (gap, growth) in self.gaps.iter().zip(self.growth.windows(2)) {
            let Filling::Branch { item: branch, forms, form, lead: Some(lead), .. } = gap.filling else { continue };
            let bytes = growth[1] - growth[0] - u32::from(forms[usize::from(form)].bytes);
            if bytes == 0 {
                continue;
            }
            let fused = padding.before(&stream.items, branch as usize).filter(|_| lead > 0);
            let (item, fixed) = (fused.map_or(branch, |it| it as u32), gap.fixed - u32::from(lead));
            let (no_op, first) =
                (Insertion { item, fixed, relocs: gap.relocs, bytes, as_prefixes: false }, self.insertions.len());
            self.no_ops.push(no_op);
            padding.spread(isa, &stream.items, no_op, &mut self.scratch, &mut self.insertions)?;
            for insertion in &self.insertions[first..] {
                for item in &stream.items[insertion.item as usize..branch as usize] {
                    if let Item::Label(label) = *item {
                        self.labels[label].fixed += insertion.bytes;
                    }
                }
            }
        }
        Ok(())
    }

    fn fill_gaps(&self, isa: &dyn Isa, stream: &Stream) -> Result<Sink, FinishError> {
        let size = self.fixed.bytes.len() + self.growth[self.gaps.len()] as usize;
        let mut sink = Sink { bytes: Vec::with_capacity(size), relocs: Vec::with_capacity(self.fixed.relocs.len()) };
        let mut copied = (0, 0);
        let mut copy_fixed = |sink: &mut Sink, bytes: usize, relocs: usize| {
            let shift = (sink.bytes.len() - copied.0) as u32;
            sink.bytes.extend_from_slice(&self.fixed.bytes[copied.0..bytes]);
            let moved = |reloc: &Reloc| Reloc { offset: reloc.offset + shift, ..*reloc };
            sink.relocs.extend(self.fixed.relocs[copied.1..relocs].iter().map(moved));
            copied = (bytes, relocs);
        };
        let mut insertions = self.insertions.iter().peekable();
        for (at, gap) in self.gaps.iter().enumerate() {
            if let (Filling::Branch { item, .. }, Some(padding)) = (gap.filling, &self.padding) {
                while let Some(insertion) = insertions.next_if(|insertion| insertion.item <= item) {
                    copy_fixed(&mut sink, insertion.fixed as usize, insertion.relocs as usize);
                    padding.insert(isa, insertion, &mut sink);
                }
            }
            copy_fixed(&mut sink, gap.fixed as usize, gap.relocs as usize);
            let end = (gap.fixed + self.growth[at + 1]) as usize;
            match gap.filling {
                Filling::Branch { item, to, forms, form, .. } => {
                    let (Item::Inst(inst) | Item::Assembled(inst)) = &stream.items[item as usize] else {
                        unreachable!("a branch is an instruction")
                    };
                    isa.encode_branch(inst, form.into(), self.distance(at, &forms[usize::from(form)], to), &mut sink)?;
                }
                Filling::Align { .. } => isa.pad(end - sink.bytes.len(), &mut sink),
                Filling::Unknown(_) => sink.bytes.resize(end, 0),
            }
            assert_eq!(sink.bytes.len(), end, "a branch has the size that its form declares");
        }
        copy_fixed(&mut sink, self.fixed.bytes.len(), self.fixed.relocs.len());
        Ok(sink)
    }
}
