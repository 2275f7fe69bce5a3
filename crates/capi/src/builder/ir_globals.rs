//! The IR's own signatures, symbols and data.

use super::calls::{RawCall, with_call};
use super::properties::Promises;
use super::types::{TypeId, Types};
use super::{G, V, handles, methods};
use crate::convert::{Array, Bits, Choice, Text, enumerations, flag_sets, required};
use crate::error::Failure;
use crate::header::structs;
use chordal::ir::{Aggregate, Contents, Extension, Field, Param, Passing, Protections, Range, Signature, Type};
use chordal::{Call, Convention, Value};
use std::sync::Arc;

enumerations! {
    Extension "chordal_extension" "CHORDAL_EXTEND_": None Sign Zero;
    enum PassingKind "chordal_passing" "CHORDAL_PASS_":
        Direct Group WideInt ByValue ResultPointer Nest Environment Aggregate AggregateResult Deopt DeoptReference;
    enum PieceKind "chordal_piece_kind" "CHORDAL_PIECE_": Bytes Zeros Address;
}

flag_sets! {
    Protections "chordal_protections" "CHORDAL_FIT_FOR_";
}

structs! {
    /// So many scalars of one type, side by side in an aggregate.
    struct RawField = "chordal_field" {
        offset: u64,
        ty: TypeId,
        count: u64,
    }

    /// A parameter or a result, as docs/ir.md describes it. Zeros after the type make it a plain one.
    struct RawParam<'a> = "chordal_ir_param" {
        ty: TypeId,
        extension: Choice<Extension>,
        in_register: bool,
        avx_registers: bool,
        promises: Promises,
        passing: Choice<PassingKind>,
        /// The bytes of what is passed by value or as an aggregate; the parameters of a group or a wide integer.
        size: u64,
        align: u32,
        /// Of an aggregate.
        has_union: bool,
        fields: Array<'a, RawField>,
        field_count: usize,
    }

    struct RawSignature<'a> = "chordal_ir_signature" {
        params: Array<'a, RawParam<'a>>,
        param_count: usize,
        results: Array<'a, RawParam<'a>>,
        result_count: usize,
        convention: Choice<Convention>,
        variadic: bool,
        /// At a variadic call, how many of the last parameters are for its extra arguments.
        extra_count: usize,
    }

    /// A piece of a variable's contents, of so many bytes.
    struct Piece<'a> = "chordal_piece" {
        kind: Choice<PieceKind>,
        size: u64,
        /// Of CHORDAL_PIECE_BYTES.
        data: Array<'a, u8>,
        /// An address is that of target, plus addend, less that of minus unless that is all zeros.
        target: G,
        addend: i64,
        minus: G,
    }
}

fn passing(raw: &RawParam, types: &Types) -> Result<Passing, Failure> {
    let field = |raw: &RawField| Ok(Field { offset: raw.offset, ty: types.ir(raw.ty)?, count: raw.count });
    let aggregate = || -> Result<_, Failure> {
        let fields = raw.fields.get(raw.field_count)?.iter().map(field).collect::<Result<_, Failure>>()?;
        Ok(Arc::new(Aggregate { size: raw.size, align: raw.align, fields, has_union: raw.has_union }))
    };
    Ok(match raw.passing.get()? {
        PassingKind::Direct => Passing::Direct,
        kind @ (PassingKind::Group | PassingKind::WideInt) => {
            let wide_int = matches!(kind, PassingKind::WideInt);
            Passing::Group { count: raw.size.try_into()?, align: raw.align.try_into()?, wide_int }
        }
        PassingKind::ByValue => Passing::ByValue { size: raw.size.try_into()?, align: raw.align },
        PassingKind::ResultPointer => Passing::ResultPointer,
        PassingKind::Nest => Passing::Nest,
        PassingKind::Environment => Passing::Environment,
        PassingKind::Aggregate => Passing::Aggregate(aggregate()?),
        PassingKind::AggregateResult => Passing::AggregateResult(aggregate()?),
        PassingKind::Deopt => Passing::Deopt,
        PassingKind::DeoptReference => Passing::DeoptReference,
    })
}

fn param(raw: &RawParam, types: &Types, word: Type) -> Result<Param, Failure> {
    let ty = types.ir(raw.ty)?;
    Ok(Param {
        ty,
        extension: raw.extension.get()?,
        in_register: raw.in_register,
        avx_registers: raw.avx_registers,
        facts: raw.promises.facts.get()?,
        dereferenceable: raw.promises.dereferenceable,
        object_bytes: raw.promises.object_bytes,
        range: raw.promises.range.get().map(|(first, last)| Range::of_type(ty, word, first, last)).transpose()?,
        passing: passing(raw, types)?,
    })
}

fn ir_signature(raw: Option<&RawSignature>, types: &Types, word: Type) -> Result<Signature, Failure> {
    let raw = required(raw)?;
    let fixed = raw.param_count.checked_sub(raw.extra_count).ok_or("it has more extra parameters than parameters")?;
    Ok(Signature {
        convention: raw.convention.get()?,
        params: raw.params.get(raw.param_count)?.iter().map(|it| param(it, types, word)).collect::<Result<_, _>>()?,
        results: raw
            .results
            .get(raw.result_count)?
            .iter()
            .map(|it| param(it, types, word))
            .collect::<Result<_, _>>()?,
        variadic: raw.variadic.then_some(fixed.try_into()?),
    })
}

fn contents(pieces: &[Piece]) -> Result<Contents, Failure> {
    let mut contents = Contents::new();
    for piece in pieces {
        match (piece.kind.get()?, piece.minus.optional()) {
            (PieceKind::Bytes, _) => contents.bytes(piece.data.get(piece.size.try_into()?)?),
            (PieceKind::Zeros, _) => contents.zeros(piece.size),
            (PieceKind::Address, None) => contents.address(piece.size.try_into()?, piece.target.get(), piece.addend),
            (PieceKind::Address, Some(from)) => {
                contents.distance(piece.size.try_into()?, piece.target.get(), piece.addend, from)
            }
        };
    }
    Ok(contents)
}

methods! {
    //! Signatures, symbols and data in the IR's own terms. A name with `ir_` is the method of the IR's builder that has a
    //! namesake with C's types. A global of all zeros is none.
    |b, types|
    chordal_ir_declare_function(name: Text, signature: Option<&RawSignature>) -> G = {
        let signature = ir_signature(signature, types, b.word())?;
        b.ir().declare_function(name.bytes()?, signature)
    };
    chordal_ir_call_indirect_with(
        address: V, signature: Option<&RawSignature>, arguments: Array<V>, count: usize, options: Option<&RawCall>
    ) -> V = {
        let signature = ir_signature(signature, types, b.word())?;
        let call = |arguments: &[Value], how: Call<'_>| b.ir().call_indirect_with(address.get(), signature, arguments, how);
        with_call(&handles(&arguments, count)?, options, call)?
    };
    chordal_declare_variable(name: Text) -> G = b.declare_variable(name.bytes()?);
    chordal_declare_symbol(name: Text) -> G = b.declare_symbol(name.bytes()?);
    chordal_define_data(variable: G, pieces: Array<Piece>, count: usize) =
        b.define_data(variable.get(), contents(pieces.get(count)?)?);
    chordal_define_alias(alias: G, target: G, offset: i64) = b.define_alias(alias.get(), target.get(), offset);
    chordal_define_ifunc(function: G, resolver: G) = b.define_ifunc(function.get(), resolver.get());
    chordal_add_constructor(function: G, priority: u16, with: G) = b.add_constructor(function.get(), priority, with.optional());
    chordal_add_destructor(function: G, priority: u16, with: G) = b.add_destructor(function.get(), priority, with.optional());
    chordal_add_assembly(text: Text) = b.add_assembly(text.get()?);
    chordal_set_source_name(name: Text) = b.set_source_name(name.get()?);
    chordal_set_no_plt(no_plt: bool) = b.set_no_plt(no_plt);
    chordal_set_protections(protections: Bits<Protections>) = b.set_protections(protections.get()?);
    chordal_set_executable_stack(executable: bool) = b.set_executable_stack(executable);
}
