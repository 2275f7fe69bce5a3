//! Parses Tally and builds its code in the same pass. The builder does the type checking.

use crate::lexer::{Placed, Token, tokens};
use chordal::{Arch, Binary, Builder, Comparison, Module, Signature, Type, Unary, Value, Variable};
use std::collections::HashMap;
use std::rc::Rc;

type Result<T> = std::result::Result<T, String>;

/// The parser recurses, so it refuses text that nests deeper than this.
const MOST_DEPTH: usize = 200;

/// A Tally type: Chordal's, with the names of a struct's fields.
#[derive(Clone)]
struct Kind {
    ty: Type,
    fields: Rc<[(String, Kind)]>,
}

impl From<Type> for Kind {
    fn from(ty: Type) -> Kind {
        Kind { ty, fields: Rc::new([]) }
    }
}

/// What earlier input has defined.
#[derive(Clone, Default)]
pub struct Definitions {
    structs: HashMap<String, Kind>,
    functions: HashMap<String, (Signature, Kind)>,
}

struct Parser<'a> {
    file: &'a str,
    tokens: &'a [Placed],
    known: &'a mut Definitions,
    locals: Vec<(String, Variable, Kind)>,
    depth: usize,
    b: Builder,
}

/// Compiles a text that starts on `line`. Its statements outside any function become `main`.
pub fn compile(file: &str, text: &str, line: u32, known: &mut Definitions, arch: Arch) -> Result<Module> {
    let tokens = tokens(file, text, line)?;
    let mut parser = Parser { file, tokens: &tokens, known, locals: Vec::new(), depth: 0, b: Builder::new(arch) };
    let main = parser.b.declare_function("main", Signature::new([], Type::I32));
    parser.b.begin_function(main);
    while parser.tokens[0].0 != Token::End {
        if parser.eat("struct") {
            parser.structure()?;
        } else if parser.eat("fn") {
            parser.function()?;
        } else {
            parser.statement()?;
        }
    }
    let success = parser.b.int(Type::I32, 0);
    parser.b.ret(success);
    parser.b.end_function();
    parser.b.finish().map_err(|error| error.to_string())
}

/// A prefix keeps Tally's functions apart from the C library's.
fn symbol(name: &str) -> String {
    format!("tally.{name}")
}

impl Parser<'_> {
    // Declarations.

    fn structure(&mut self) -> Result<()> {
        let name = self.name()?;
        self.expect("{")?;
        let fields = self.list("}", Self::typed_name)?;
        let ty = Type::structure(fields.iter().map(|(_, kind)| kind.ty.clone()));
        self.known.structs.insert(name, Kind { ty, fields: fields.into() });
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        let name = self.name()?;
        self.expect("(")?;
        let params = self.list(")", Self::typed_name)?;
        let result = if self.eat("->") { self.kind()? } else { Type::Void.into() };
        let signature = Signature::new(params.iter().map(|(_, kind)| kind.ty.clone()), result.ty.clone());
        if self.known.functions.get(&name).is_some_and(|(old, _)| *old != signature) {
            return self.fail(format!("`{name}` must keep the signature that its callers know"));
        }
        let function = self.b.declare_function(&symbol(&name), signature.clone());
        self.known.functions.insert(name, (signature, result.clone()));

        let outer = std::mem::take(&mut self.locals);
        self.b.begin_function(function);
        for (index, (name, kind)) in params.into_iter().enumerate() {
            let value = self.b.param(index);
            self.bind(name, value, kind);
        }
        self.block()?;
        if result.ty == Type::Void {
            self.b.ret_void();
        }
        self.b.end_function();
        self.locals = outer;
        Ok(())
    }

    fn typed_name(&mut self) -> Result<(String, Kind)> {
        let name = self.name()?;
        self.expect(":")?;
        Ok((name, self.kind()?))
    }

    fn kind(&mut self) -> Result<Kind> {
        match self.name()?.as_str() {
            "int" => Ok(Type::I64.into()),
            "float" => Ok(Type::F64.into()),
            name => self.known.structs.get(name).cloned().map_or_else(|| self.fail(format!("`{name}` is no type")), Ok),
        }
    }

    // Statements.

    fn block(&mut self) -> Result<()> {
        self.expect("{")?;
        let outer = self.locals.len();
        while !self.eat("}") {
            self.nested(Self::statement)?;
        }
        self.locals.truncate(outer);
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        if self.eat("if") {
            let (condition, _) = self.expression(0)?;
            self.b.begin_if(condition);
            self.block()?;
            if self.eat("else") {
                self.b.begin_else();
                self.block()?;
            }
            self.b.end_if();
            return Ok(());
        }
        if self.eat("while") {
            self.b.begin_loop();
            let (condition, _) = self.expression(0)?;
            self.b.break_unless(condition);
            self.block()?;
            self.b.end_loop();
            return Ok(());
        }
        if self.eat("return") {
            let (value, _) = self.expression(0)?;
            self.b.ret(value);
        } else if self.eat("let") {
            let name = self.name()?;
            self.expect("=")?;
            let (value, kind) = self.expression(0)?;
            self.bind(name, value, kind);
        } else if matches!(self.tokens, [_, (Token::Word(second), ..), ..] if second == "=") {
            let name = self.name()?;
            let (variable, _) = self.local(&name)?;
            self.expect("=")?;
            let (value, _) = self.expression(0)?;
            self.b.set(variable, value);
        } else {
            self.expression(0)?;
        }
        self.expect(";")
    }

    fn bind(&mut self, name: String, value: Value, kind: Kind) {
        let variable = self.b.variable(&kind.ty);
        self.b.set(variable, value);
        self.locals.push((name, variable, kind));
    }

    fn local(&self, name: &str) -> Result<(Variable, Kind)> {
        match self.locals.iter().rfind(|(known, ..)| known == name) {
            Some((_, variable, kind)) => Ok((*variable, kind.clone())),
            None => self.fail(format!("`{name}` is no variable")),
        }
    }

    // Expressions.

    /// An expression whose operators bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<(Value, Kind)> {
        use {Binary::*, Comparison::*};
        const ARITHMETIC: [(&str, u8, Binary); 5] =
            [("+", 1, Add), ("-", 1, Sub), ("*", 2, Mul), ("/", 2, Div), ("%", 2, Rem)];
        const RELATIONS: [(&str, Comparison); 6] =
            [("==", Eq), ("!=", Ne), ("<", Lt), ("<=", Le), (">", Gt), (">=", Ge)];
        let (mut left, kind) = self.nested(Self::operand)?;
        while let Some((_, binds, op)) =
            ARITHMETIC.into_iter().find(|&(text, binds, _)| binds >= least && self.eat(text))
        {
            let (right, _) = self.expression(binds + 1)?;
            left = self.b.binary(op, left, right);
        }
        if let Some((_, relation)) = RELATIONS.into_iter().find(|(text, _)| least == 0 && self.eat(text)) {
            let (right, _) = self.expression(1)?;
            return Ok((self.b.compare(relation, left, right), Type::Bool.into()));
        }
        Ok((left, kind))
    }

    fn operand(&mut self) -> Result<(Value, Kind)> {
        if self.eat("-") {
            let (value, kind) = self.nested(Self::operand)?;
            return Ok((self.b.unary(Unary::Neg, value), kind));
        }
        let (mut value, mut kind) = self.primary()?;
        while self.eat(".") {
            let name = self.name()?;
            let Some(index) = kind.fields.iter().position(|(field, _)| *field == name) else {
                return self.fail(format!("there is no field `{name}`"));
            };
            (value, kind) = (self.b.member(value, index as u64), kind.fields[index].1.clone());
        }
        Ok((value, kind))
    }

    fn primary(&mut self) -> Result<(Value, Kind)> {
        let literal = match &self.tokens[0].0 {
            &Token::Int(number) => (self.b.int(Type::I64, number.into()), Type::I64.into()),
            &Token::Float(number) => (self.b.float(Type::F64, number), Type::F64.into()),
            Token::Text(text) => (self.b.string(text), Type::Ptr.into()),
            _ if self.eat("(") => return self.expression(0).and_then(|inner| self.expect(")").map(|()| inner)),
            _ => {
                let name = self.name()?;
                if self.eat("(") {
                    return self.call(&name);
                }
                let (variable, kind) = self.local(&name)?;
                return Ok((self.b.get(variable), kind));
            }
        };
        self.advance();
        Ok(literal)
    }

    /// A call, or the making of a struct from its fields.
    fn call(&mut self, name: &str) -> Result<(Value, Kind)> {
        let arguments = self.list(")", |this| Ok(this.expression(0)?.0))?;
        if let Some(kind) = self.known.structs.get(name) {
            return Ok((self.b.aggregate(&kind.ty, &arguments), kind.clone()));
        }
        let (symbol, (signature, result)) = match self.known.functions.get(name) {
            Some(function) => (symbol(name), function.clone()),
            None if name == "printf" => {
                (name.into(), (Signature::new([Type::Ptr], Type::I32).variadic(), Type::I32.into()))
            }
            None => return self.fail(format!("`{name}` is no function")),
        };
        let function = self.b.declare_function(&symbol, signature);
        Ok((self.b.call(function, &arguments), result))
    }

    // Tokens.

    fn advance(&mut self) {
        let (_, line, column) = self.tokens[0];
        self.b.set_position(self.file, line, column);
        self.tokens = &self.tokens[1..];
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = matches!(&self.tokens[0].0, Token::Word(word) if word == text);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.fail(format!("expected `{text}`")) }
    }

    fn name(&mut self) -> Result<String> {
        match self.tokens[0].0.clone() {
            Token::Word(name) if name.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                self.advance();
                Ok(name)
            }
            _ => self.fail("expected a name".into()),
        }
    }

    /// Items with commas between them, up to `end`.
    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = if self.depth > MOST_DEPTH { self.fail("this nests too deeply".into()) } else { parse(self) };
        self.depth -= 1;
        result
    }

    fn fail<T>(&self, problem: String) -> Result<T> {
        let (_, line, column) = self.tokens[0];
        Err(format!("{}:{line}:{column}: {problem}", self.file))
    }
}
