//! The headers of functions, and how LLVM's parameters become Chordal's.

use super::attributes::{AVX_REFUSAL, FunctionAttributes, ParamAttributes, Protection, Role, Text};
use super::fault::{Result, fail};
use super::globals::Properties;
use super::scope::{GlobalId, Scope};
use super::types::{Ty, TypeKind, Types};
use chordal_ir::symbol::Objection;
use chordal_ir::{Declaration, Module, Param, Passing, Range, Signature, Symbol, Type};
use std::sync::Arc;

/// A `declare`, or a `define` up to its body.
pub struct Header {
    pub id: GlobalId,
    pub symbol: Symbol,
    pub properties: Properties,
    /// Made with [`push_params`].
    pub signature: Signature,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub attributes: FunctionAttributes,
    pub personality: Option<Symbol>,
    pub has_body: bool,
    pub at: usize,
}

/// What the translator of a body needs from its header.
pub struct Definition {
    pub symbol: Symbol,
    pub signature: Arc<Signature>,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub attributes: FunctionAttributes,
    pub personality: Option<Symbol>,
}

impl Header {
    /// Gives a definition if the function has a body.
    pub fn declare(self, scope: &mut Scope, module: &mut Module) -> Result<Option<Definition>> {
        let Header { id, symbol, mut properties, mut signature, params, result, attributes, personality, has_body, at } =
            self;
        properties.take_section(&attributes, Text::CodeSection)?;
        let info = module.globals.symbols.info_mut(symbol);
        properties.apply(has_body, info, module.target, at)?;
        for (which, is_error) in [(Text::CallWarning, false), (Text::CallError, true)] {
            if let Some((note, _)) = attributes.text(which) {
                info.objection = Some(Box::new(Objection { is_error, note: String::from_utf8_lossy(note).into() }));
            }
        }
        if attributes.processor.place_vectors(&mut signature) {
            if !info.is_local() {
                return fail(at, AVX_REFUSAL);
            }
            scope.forbid_address(id, symbol);
        }
        attributes.mark_allocation_size(&mut signature.params, params.len());
        if attributes.is_null_valid {
            let readable =
                signature.params.iter_mut().chain(&mut signature.results).filter(|it| it.dereferenceable > 0);
            readable.for_each(|param| param.facts -= chordal_ir::ParamFacts::NON_NULL);
        }
        let signature = Arc::new(signature);
        let declaration = Declaration { symbol, signature: signature.clone(), effects: attributes.effects };
        // Two of LLVM's names can be one symbol: `@f` and `@"\01f"`.
        let known = scope.callees[symbol.index()].replace(declaration.clone()).is_some();
        if !has_body {
            if !known {
                module.declarations.push(declaration);
            }
            return Ok(None);
        }
        if known {
            module.declarations.retain(|declaration| declaration.symbol != symbol);
        }
        attributes.check_definition()?;
        scope.has_protection |= attributes.protection != Protection::None;
        Ok(Some(Definition { symbol, signature, params, result, attributes, personality }))
    }
}

/// Adds one parameter for each scalar or vector in `ty`, which was read at `at`. The members of an array are a group.
#[inline]
pub fn push_params(
    params: &mut impl Extend<Param>,
    ty: Ty,
    attributes: ParamAttributes,
    types: &Types,
    at: usize,
) -> Result<()> {
    let ParamAttributes { extension, in_register, facts, dereferenceable, range, role, align, stack_align } =
        attributes;
    let mut passing = match role {
        Role::Plain | Role::Element(_) => Passing::Direct,
        _ if ty != Ty::PTR => return fail(at, "only a pointer can be `byval`, `sret` or `nest`"),
        Role::ResultPointer(_) => Passing::ResultPointer,
        Role::Nest => Passing::Nest,
        Role::ByValue(pointee) => match u32::try_from(types.size(pointee)) {
            Ok(size) => Passing::ByValue { size, align: stack_align.or(align).unwrap_or(types.align(pointee)) },
            Err(_) => return fail(at, "an argument of 4 GiB or more is not supported"),
        },
    };
    let object_bytes = match role {
        Role::ResultPointer(result) => types.size(result).try_into().unwrap_or(0),
        _ => 0,
    };
    let is_array = matches!(types.kind(ty), Some(TypeKind::Array { .. }));
    if stack_align.is_some_and(|align| !is_array && role == Role::Plain && align != types.align(ty)) {
        return fail(at, "the attribute `alignstack` is supported only on arrays and with `byval`");
    }
    if in_register && types.layout.word == Type::I32 && types.leaves(ty).iter().any(|(leaf, _)| leaf.is_float()) {
        return fail(at, "the attribute `inreg` is not supported on a float");
    }
    // LLVM gives a short vector of integers a vector register. Where C does not, its front end has made a scalar of it.
    let in_register = |ty: Type| {
        let is_short = ty.is_vector() && ty.element().is_int() && ty.bits(Type::I64) <= 64;
        in_register || (is_short && types.layout.word == Type::I64)
    };
    match ty {
        Ty::VOID => {}
        Ty::Plain(ty) => params.extend([Param {
            extension,
            in_register: in_register(ty),
            facts,
            object_bytes,
            dereferenceable: if ty == Type::PTR { dereferenceable } else { 0 },
            range: range
                .filter(|_| ty.is_int() && ty.int_bits() <= 64)
                .map(|[first, after]| Range::between(first, after.wrapping_sub(1), ty.int_bits())),
            passing,
            ..ty.into()
        }]),
        Ty::Compound(_) => {
            types.check_splittable(ty, at)?;
            let leaves = types.leaves(ty);
            if is_array {
                let align = u16::try_from(stack_align.unwrap_or(types.align(ty))).unwrap_or(1 << 15);
                passing = Passing::Group { count: leaves.len() as u16, align, wide_int: false };
            }
            let param = |&(ty, _): &(Type, u64)| Param {
                in_register: in_register(ty),
                passing: std::mem::take(&mut passing),
                ..ty.into()
            };
            params.extend(leaves.iter().map(param));
        }
    }
    Ok(())
}
