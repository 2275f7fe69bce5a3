//! The headers of functions, and how LLVM's parameters become Chordal's.

use super::attributes::{AVX_REFUSAL, FunctionAttributes, ParamAttributes, Role, Text, read_convention};
use super::cursor::{Cursor, Result};
use super::data::Constants;
use super::globals::Properties;
use super::metadata::NodeId;
use super::scope::Scope;
use super::skim::Item;
use super::types::{Ty, TypeKind, Types, eat_address_space};
use chordal_ir::symbol::Objection;
use chordal_ir::{Declaration, Module, Param, Passing, Signature, Symbol, Type};
use std::ops::Range;
use std::sync::Arc;

/// What the reader of a body needs from its header.
pub struct Definition {
    pub symbol: Symbol,
    pub signature: Arc<Signature>,
    /// Each parameter's type, and where its name is if it has one.
    pub params: Vec<(Ty, Option<usize>)>,
    pub result: Ty,
    pub attributes: FunctionAttributes,
    pub personality: Option<Symbol>,
    /// Its `!dbg`.
    pub subprogram: Option<NodeId>,
    pub body: Range<usize>,
}

/// Reads a `declare`, or a `define` up to its body.
pub fn read<'t>(
    item: &Item<'t>,
    types: &mut Types<'t, '_>,
    scope: &mut Scope<'t>,
    module: &mut Module,
) -> Result<Option<Definition>> {
    let Some(symbol) = scope.symbol_of(item) else { return Ok(None) };
    let cursor = &mut Cursor::new(scope.text, item.text.start);
    while cursor.peek() == b'!' {
        scope.metadata.attachment(cursor)?;
    }
    let mut properties = Properties::read_prefix(cursor)?;
    let mut signature = Signature { convention: read_convention(cursor, &scope.groups)?, ..Signature::default() };
    let (at, result_attributes) = (cursor.at, ParamAttributes::read(cursor, types)?);
    let result = types.read(cursor)?;
    push_params(&mut signature.results, result, result_attributes, types, cursor, at)?;
    cursor.name(b'@')?;
    let params = read_params(cursor, types, &mut signature)?;

    let (mut attributes, mut personality, mut subprogram) = (FunctionAttributes::default(), None, None);
    loop {
        attributes.read(cursor, &scope.groups)?;
        if cursor.at >= item.text.end {
            break;
        } else if cursor.eat_word("personality") {
            personality = Constants { cursor, types, scope }.optional_symbol()?;
        } else if cursor.peek() == b'!' {
            if let (b"dbg", node) = scope.metadata.attachment(cursor)? {
                subprogram = node;
            }
        } else if !properties.eat_suffix(cursor, item, scope)? && !eat_address_space(cursor)? {
            return cursor.unsupported(cursor.at, "function attribute");
        }
    }
    properties.take_section(&attributes, Text::CodeSection, scope.text)?;
    let info = module.globals.symbols.info_mut(symbol);
    properties.apply(cursor, item, item.body.is_some(), info)?;
    for (which, is_error) in [(Text::CallWarning, false), (Text::CallError, true)] {
        if let Some(at) = attributes.text(which) {
            info.objection = Some(Box::new(Objection { is_error, note: Cursor::new(scope.text, at).text_string()? }));
        }
    }

    if attributes.processor.uses_avx_registers(&signature) {
        if !module.globals.symbols[symbol].is_local() {
            return cursor.fail_at(item.name_at, AVX_REFUSAL);
        }
        scope.forbid_address(item, symbol);
    }
    attributes.mark_allocation_size(&mut signature.params, params.len());
    let signature = Arc::new(signature);
    let declaration = Declaration { symbol, signature: signature.clone(), effects: attributes.effects };
    // Two names in the text can be one symbol: `@f` and `@"\01f"`.
    let known = scope.callees[symbol.index()].replace(declaration.clone()).is_some();
    let Some(body) = item.body.clone() else {
        if let Some(label) = scope.labels.get(&symbol).and_then(|labels| labels.first()) {
            return cursor.fail_at(label.at, "the function of this block is not defined here");
        }
        if !known {
            module.declarations.push(declaration);
        }
        return Ok(None);
    };
    if known {
        module.declarations.retain(|declaration| declaration.symbol != symbol);
    }
    attributes.check_definition(scope.text)?;
    Ok(Some(Definition { symbol, signature, params, result, attributes, personality, subprogram, body }))
}

fn read_params<'t>(
    cursor: &mut Cursor<'t>,
    types: &mut Types<'t, '_>,
    signature: &mut Signature,
) -> Result<Vec<(Ty, Option<usize>)>> {
    let mut params = Vec::new();
    cursor.expect(b'(')?;
    while cursor.next_element(params.is_empty(), b')')? {
        if cursor.eat_word("...") {
            signature.variadic = Some(signature.params.len() as u32);
            cursor.expect(b')')?;
            break;
        }
        let (at, ty) = (cursor.at, types.read_sized(cursor)?);
        let attributes = ParamAttributes::read(cursor, types)?;
        push_params(&mut signature.params, ty, attributes, types, cursor, at)?;
        let name_at = (cursor.peek() == b'%').then_some(cursor.at);
        if name_at.is_some() {
            cursor.name(b'%')?;
        }
        params.push((ty, name_at));
    }
    Ok(params)
}

/// Adds one parameter for each scalar or vector in `ty`, which was read at `at`. The members of an array are a group.
#[inline]
pub fn push_params(
    params: &mut impl Extend<Param>,
    ty: Ty,
    attributes: ParamAttributes,
    types: &Types,
    cursor: &Cursor,
    at: usize,
) -> Result<()> {
    let ParamAttributes { extension, in_register, facts, role, align, stack_align, .. } = attributes;
    let mut passing = match role {
        Role::Plain | Role::Element(_) => Passing::Direct,
        _ if ty != Ty::PTR => return cursor.fail_at(at, "only a pointer can be `byval`, `sret` or `nest`"),
        Role::ResultPointer(_) => Passing::ResultPointer,
        Role::Nest => Passing::Nest,
        Role::ByValue(pointee) => match u32::try_from(types.size(pointee)) {
            Ok(size) => Passing::ByValue { size, align: stack_align.or(align).unwrap_or(types.align(pointee)) },
            Err(_) => return cursor.fail_at(at, "an argument of 4 GiB or more is not supported"),
        },
    };
    let object_bytes = match role {
        Role::ResultPointer(result) => types.size(result).try_into().unwrap_or(0),
        _ => 0,
    };
    let is_array = matches!(types.kind(ty), Some(TypeKind::Array { .. }));
    if stack_align.is_some_and(|align| !is_array && role == Role::Plain && align != types.align(ty)) {
        return cursor.fail_at(at, "the attribute `alignstack` is supported only on arrays and with `byval`");
    }
    if in_register && types.layout.word == Type::I32 && types.leaves(ty).iter().any(|(leaf, _)| leaf.is_float()) {
        return cursor.fail_at(at, "the attribute `inreg` is not supported on a float");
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
            dereferenceable: 0,
            passing,
            ..ty.into()
        }]),
        Ty::Compound(_) => {
            types.check_splittable(cursor, at, ty)?;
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
