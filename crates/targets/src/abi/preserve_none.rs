//! The places of `preserve_none`, which are the same idea on every machine.
//!
//! No document defines them, so they are LLVM's: an integer of 32 or 64 bits takes the first free register of a long
//! list, whatever its role, and anything else goes where C would put it.

use super::aggregate::is_float;
use super::{Assignment, CallingConvention, Place};
use crate::{Selected, Unsupported};
use chordal_ir::{Passing, Signature, Type};
use chordal_mach::Reg;

const WORD: u32 = 8;

/// `words` is the long list, and `narrow` has the integer registers of the convention `c`.
pub fn place_params(
    signature: &Signature,
    assignment: &mut Assignment,
    (words, narrow): (&[Reg], &[Reg]),
    c: &CallingConvention,
) -> Selected {
    let mut params = &signature.params[..];
    while let Some(first) = params.first() {
        let (members, align) = match first.passing {
            Passing::ByValue { .. } => {
                return Err(Unsupported(
                    "`preserve_none` has no place for a struct in memory; pass its address".into(),
                ));
            }
            Passing::Group { count, align, .. } => {
                (params.len().min(count.into()), u32::from(align).clamp(WORD, 2 * WORD))
            }
            _ => (1, WORD),
        };
        let count = if is_float(first.ty) { members } else { 1 };
        if is_float(first.ty) {
            (c.place_params)(&Signature { params: params[..count].to_vec(), ..Signature::default() }, assignment)?;
        } else {
            let list = if first.ty.bits(Type::I64) >= 32 { words } else { narrow };
            let place = match list.iter().find(|&&reg| !assignment.picked.contains(reg)) {
                Some(&reg) => {
                    assignment.picked.insert(reg);
                    Place::Reg(reg)
                }
                None => assignment.take_stack(WORD, align),
            };
            assignment.params.push(place);
        }
        params = &params[count..];
    }
    Ok(())
}
