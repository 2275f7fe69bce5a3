//! Finds room for the bytes that move a branch into the next [`BranchWindow`].
//!
//! Idle prefixes on the instructions before the branch cost only their bytes, so a no-op is the last resort.
//!
//! With a window that ends at 32:
//!
//! ```text
//! 26: mov, 5 bytes                    26: mov with one prefix, 6 bytes
//! 31: jmp, 2 bytes, across the end    32: jmp
//! ```

use crate::{BranchWindow, EncodeError, Isa, Item, Label, Sink};

/// How many instructions before a branch may take prefixes.
const MOST_CARRIERS: usize = 4;

/// Bytes to go just before an instruction, after any label that is there.
#[derive(Clone, Copy)]
pub(super) struct Insertion {
    /// The position of the instruction in the stream.
    pub item: u32,
    /// How many of the fixed bytes, and of their relocations, come before it.
    pub fixed: u32,
    pub relocs: u32,
    pub bytes: u32,
    /// They are idle prefixes, and not a no-op.
    pub as_prefixes: bool,
}

/// How one function's branches are padded.
#[derive(Clone, Copy)]
pub(super) struct Padding {
    pub window: &'static BranchWindow,
    /// Where the cold code starts, whose branches stay as they are.
    pub cold: Option<Label>,
    /// From this one on, labels are for debug information, and must make no difference.
    pub first_debug_label: Label,
}

impl Padding {
    /// The position of the last item before `at` that is not there only for debug information.
    #[inline]
    pub fn before(&self, items: &[Item], at: usize) -> Option<usize> {
        items[..at].iter().rposition(|item| match *item {
            Item::Label(label) => label.0 < self.first_debug_label.0,
            Item::Position(_) => false,
            _ => true,
        })
    }

    /// The bytes that must come before a branch, if it would span `start..end` with what it is fused to.
    #[inline]
    pub fn needed(&self, start: u32, end: u32) -> u32 {
        if start ^ end < self.window.bytes { 0 } else { start.wrapping_neg() & (self.window.bytes - 1) }
    }

    /// Appends what stands for the `no_op`, in the order of the code: prefixes if they fit, or else the no-op itself.
    pub fn spread(
        &self,
        isa: &dyn Isa,
        items: &[Item],
        no_op: Insertion,
        scratch: &mut Sink,
        out: &mut Vec<Insertion>,
    ) -> Result<(), EncodeError> {
        let (first, mut fixed, mut left) = (out.len(), no_op.fixed, no_op.bytes);
        let earlier = std::iter::successors(Some(no_op.item as usize), |&at| self.before(items, at));
        for item in earlier.skip(1).take(MOST_CARRIERS) {
            let Item::Inst(inst) = &items[item] else { break };
            if !isa.branch_forms(inst).is_empty() {
                break;
            }
            scratch.clear();
            isa.encode(inst, scratch)?;
            // A linker may rewrite the bytes around a relocation.
            if !scratch.relocs.is_empty() {
                break;
            }
            let bytes = left.min((self.window.spare_prefixes)(&scratch.bytes));
            (fixed, left) = (fixed - scratch.bytes.len() as u32, left - bytes);
            out.push(Insertion { item: item as u32, fixed, bytes, as_prefixes: true, ..no_op });
            if left == 0 {
                out[first..].reverse();
                return Ok(());
            }
        }
        out.truncate(first);
        out.push(no_op);
        Ok(())
    }

    pub fn insert(&self, isa: &dyn Isa, insertion: &Insertion, sink: &mut Sink) {
        if insertion.as_prefixes {
            sink.bytes.resize(sink.bytes.len() + insertion.bytes as usize, self.window.idle_prefix);
        } else {
            isa.pad(insertion.bytes as usize, sink);
        }
    }
}
