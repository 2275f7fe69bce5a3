//! Tells a debugger of the source's functions, scopes and variables. None of these calls adds an instruction.

use super::body::{Body, Home};
use super::{Builder, DebugType, Global, Site, Type, Unit, Value, Variable};
use chordal_ir as ir;
use chordal_ir::Build;
use chordal_ir::debug::{Binding, Datum, Descriptions, EntryId, Fixed, Part, Source, Term, dw};

/// Where a variable of the source is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugPlace {
    /// In a variable of the builder. Above `O0`, a scalar one is optimised out wherever the code no longer holds it.
    Variable(Variable),
    /// It is this value from here on, for as long as the code holds that. At `O0` it holds a parameter throughout.
    Value(Value),
    /// In memory at this address, such as that of a [`stack_slot`](Builder::stack_slot).
    Address(Value),
}

/// The attributes that say where something is declared.
fn declared_at(site: Site) -> Result<[(dw::DwAt, Datum); 2], String> {
    let position = site.position.ok_or("it needs a place in the source; call `set_position` first")?;
    Ok([
        (dw::DW_AT_decl_file, Datum::File(position.file)),
        (dw::DW_AT_decl_line, Datum::Unsigned(position.line.into())),
    ])
}

impl Builder {
    /// Names the module's main source file, and the directory that relative names start from.
    ///
    /// This, like any call that starts with `describe` or `debug`, makes the output have debug information. That alone
    /// gives each function the lines from `set_position`.
    #[track_caller]
    pub fn describe_module(&mut self, file: &str, directory: &str) {
        self.attempt("describe_module", |unit, _| {
            let directory = (dw::DW_AT_comp_dir, Datum::Text(directory.as_bytes().into()));
            unit.describe(dw::DW_TAG_compile_unit, EntryId::NONE, file, [directory]).map(drop)
        });
    }

    /// Gives a global variable its name and type in the source. It is declared at the current position.
    #[track_caller]
    pub fn describe_global(&mut self, global: Global, name: &str, ty: DebugType) {
        self.attempt("describe_global", |unit, site| {
            let symbol = unit.core.symbol(global)?;
            if unit.own.signature(symbol).is_some() {
                let name = unit.core.name(symbol);
                return Err(format!("`{name}` is a function; call `describe_function` in its body"));
            }
            unit.check_debug_size(ty, unit.variable_type(symbol)?)?;
            let place = Part {
                offset: 0,
                size: Part::<Fixed>::REST,
                in_memory: true,
                terms: [Term::Address(symbol, 0)].into(),
            };
            let own = [unit.typed(ty)?, (dw::DW_AT_location, Datum::Place(vec![place]))];
            let attributes = declared_at(site)?.into_iter().chain(own).chain(unit.visibility(symbol));
            unit.describe(dw::DW_TAG_variable, Descriptions::UNIT, name, attributes).map(drop)
        });
    }

    /// Gives the current function its name and result in the source. It starts at the current position.
    #[track_caller]
    pub fn describe_function(&mut self, name: &str, result: DebugType) {
        self.in_function("describe_function", |body, unit| {
            let own = [unit.typed(result)?, (dw::DW_AT_prototyped, Datum::Flag)];
            let attributes = declared_at(body.core.site)?
                .into_iter()
                .chain(own)
                .chain(unit.visibility(body.core.ir.function().symbol));
            let entry = unit.describe(dw::DW_TAG_subprogram, Descriptions::UNIT, name, attributes)?;
            body.core.set_subprogram(entry)?;
            body.change_scope(|scopes| scopes.push(entry));
            Ok(())
        });
    }

    /// Starts a block of the source. What is built until [`end_scope`](Builder::end_scope) sees its variables.
    #[track_caller]
    pub fn begin_scope(&mut self) {
        self.in_function("begin_scope", |body, unit| {
            let entry = unit.describe(dw::DW_TAG_lexical_block, body.scope()?, "", [])?;
            body.change_scope(|scopes| scopes.push(entry));
            Ok(())
        });
    }

    /// Ends the scope that began last. The function's end ends all that are left.
    #[track_caller]
    pub fn end_scope(&mut self) {
        self.in_function("end_scope", |body, _| match body.locals.scopes.len() {
            ..2 => Err("no scope has begun; call `begin_scope`".into()),
            count => {
                body.change_scope(|scopes| scopes.truncate(count - 1));
                Ok(())
            }
        });
    }

    /// Describes the next parameter of the current function.
    #[track_caller]
    pub fn describe_param(&mut self, name: &str, ty: DebugType, place: DebugPlace) {
        self.in_function("describe_param", |body, unit| match body.locals.scopes.len() {
            2.. => Err("a parameter cannot be in a scope; describe it before `begin_scope`".into()),
            _ => body.describe(unit, dw::DW_TAG_formal_parameter, name, ty, place),
        });
    }

    /// Describes a local variable of the current scope.
    #[track_caller]
    pub fn describe_local(&mut self, name: &str, ty: DebugType, place: DebugPlace) {
        self.in_function("describe_local", |body, unit| body.describe(unit, dw::DW_TAG_variable, name, ty, place));
    }
}

impl Unit<'_> {
    fn visibility(&self, symbol: ir::Symbol) -> Option<(dw::DwAt, Datum)> {
        (!self.core.module.globals.symbols[symbol].is_local()).then_some((dw::DW_AT_external, Datum::Flag))
    }
}

impl Body<'_> {
    fn change_scope(&mut self, change: impl FnOnce(&mut Vec<EntryId>)) {
        change(&mut self.locals.scopes);
        self.core.set_scope(self.locals.scopes.last().copied().unwrap_or_default(), ir::SourcePos::NONE);
    }

    fn scope(&self) -> Result<EntryId, String> {
        self.locals
            .scopes
            .last()
            .copied()
            .ok_or_else(|| "the function is not described; call `describe_function` first".into())
    }

    fn describe(
        &mut self,
        unit: &mut Unit,
        tag: dw::DwTag,
        name: &str,
        ty: DebugType,
        place: DebugPlace,
    ) -> Result<(), String> {
        let (scope, size) = (self.scope()?, unit.debug_size(ty)?);
        let (layout, home, value) = match place {
            DebugPlace::Variable(variable) => {
                self.variable(variable).map(|(layout, home)| (Some(layout), Some(home), None))?
            }
            DebugPlace::Address(address) => {
                (None, Some(Home::Memory(self.expect(address, &Type::Ptr, "the address")?)), None)
            }
            DebugPlace::Value(value) => match self.operand(value)? {
                typed if typed.ty.is_aggregate() => (Some(typed.ty), Some(Home::Memory(typed.node)), None),
                typed => (Some(typed.ty), None, Some(typed.node)),
            },
        };
        layout.map_or(Ok(()), |layout| unit.check_debug_size(ty, &layout))?;
        let variable =
            unit.describe(tag, scope, name, declared_at(self.core.site)?.into_iter().chain([unit.typed(ty)?]))?;
        let position = self.core.position()?;
        let part = match home {
            Some(Home::Register(register, slot)) => {
                self.core.ir.function_mut().shadows.described.push(ir::Shadowed { slot, variable, position, size });
                self.core.ssa.describe(&mut self.core.ir, register, (position, variable, size));
                None
            }
            Some(Home::Memory(address)) => {
                Some(Part { offset: 0, size, in_memory: true, terms: [Term::Leaf(Source::Value(address))].into() })
            }
            None => value.map(|value| self.core.ir.function().value_part(value, 0, size)),
        };
        part.into_iter().for_each(|part| self.core.ir.mark(position, Some(Binding { variable, part })));
        Ok(())
    }
}
