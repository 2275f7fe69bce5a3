//! Functions and global variables with C's types.

use super::types::{RawSignature, TypeId};
use super::{G, methods};
use crate::convert::{Array, Choice, Text, enumerations, required};
use crate::error::Failure;
use crate::header::structs;
use chordal::{Constant, Convention, Linkage, Storage};

/// No type nests deeper, and a constant that contains itself must not overflow the stack.
const MOST_CONSTANT_DEPTH: u32 = 256;

enumerations! {
    Linkage "chordal_linkage" "CHORDAL_": Public Hidden Internal Weak;
    Storage "chordal_storage" "CHORDAL_": Mutable ReadOnly ThreadLocal;
    Convention "chordal_convention" "CHORDAL_CONVENTION_": C Fast Stdcall Fastcall Thiscall Win64 PreserveMost PreserveNone;
    enum ConstantKind "chordal_constant_kind" "CHORDAL_": Zero Int Float Bytes Address Members;
}

structs! {
    /// The initial contents of a global variable. Each kind reads only its own fields.
    struct RawConstant<'a> = "chordal_constant" {
        kind: Choice<ConstantKind>,
        /// Of CHORDAL_INT; the bytes that CHORDAL_ADDRESS adds.
        integer: i64,
        /// Of CHORDAL_FLOAT.
        real: f64,
        /// Of CHORDAL_ADDRESS.
        global: G,
        /// CHORDAL_BYTES has count bytes here, and CHORDAL_MEMBERS count constants.
        data: Array<'a, u8>,
        count: usize,
    }
}

fn constant(raw: &RawConstant, depth: u32) -> Result<Constant, Failure> {
    Ok(match raw.kind.get()? {
        _ if depth > MOST_CONSTANT_DEPTH => return Err("the constant nests too deeply".into()),
        ConstantKind::Zero => Constant::Zero,
        ConstantKind::Int => Constant::Int(raw.integer.into()),
        ConstantKind::Float => Constant::Float(raw.real),
        ConstantKind::Bytes => Constant::Bytes(raw.data.get(raw.count)?.to_vec()),
        ConstantKind::Address => Constant::Address(raw.global.get(), raw.integer),
        ConstantKind::Members => {
            let members = raw.data.cast().get(raw.count)?.iter().map(|member| constant(member, depth + 1));
            Constant::Members(members.collect::<Result<_, _>>()?)
        }
    })
}

methods! {
    //! Functions and globals.
    |b, types|
    chordal_set_shared_library(shared: bool) = b.set_shared_library(shared);
    chordal_set_position(file: Text, line: u32, column: u32) =
        b.set_position(&String::from_utf8_lossy(file.bytes()?), line, column);
    chordal_clear_position() = b.clear_position();
    chordal_declare_function(name: Text, signature: Option<&RawSignature>) -> G =
        b.declare_function(name.get()?, types.signature(signature)?);
    /// The same in another convention than C's.
    chordal_declare_function_in(name: Text, signature: Option<&RawSignature>, convention: Choice<Convention>) -> G =
        b.declare_function(name.get()?, types.signature(signature)?.convention(convention.get()?));
    chordal_declare_library_function(name: Text, signature: Option<&RawSignature>) -> G =
        b.declare_library_function(name.get()?, types.signature(signature)?);
    chordal_declare_global(name: Text, ty: TypeId, storage: Choice<Storage>) -> G =
        b.declare_global(name.get()?, types.get(ty)?, storage.get()?);
    chordal_define_global(global: G, contents: Option<&RawConstant>) =
        b.define_global(global.get(), &constant(required(contents)?, 0)?);
    chordal_string_global(bytes: Array<u8>, size: usize) -> G = b.string_global(bytes.get(size)?);
    chordal_set_linkage(global: G, linkage: Choice<Linkage>) = b.set_linkage(global.get(), linkage.get()?);
    chordal_begin_function(function: G) = b.begin_function(function.get());
    chordal_end_function() = b.end_function();
}
