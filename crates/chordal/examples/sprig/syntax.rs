//! Reads a program, and resolves its names.
//!
//! ```text
//! (define NAME E)    (let NAME E BODY..)    (set NAME E)    (fn (NAME..) BODY..)    (F ARGUMENT..)
//! (if E THEN ELSE)   (while E BODY..)       (try E NAME HANDLER..)
//! (+ A B)  (- A B)  (* A B)  (< A B)  (cons A B)  (car P)  (cdr P)  (print E)  (throw E)
//! ```
//!
//! Zero is false, and ends a list. A closure copies the locals that it uses, and cannot set them.

use crate::heap::GLOBALS;

#[derive(Clone, Copy, PartialEq)]
pub enum Primitive {
    Add,
    Subtract,
    Multiply,
    Less,
    Cons,
    Car,
    Cdr,
    Print,
    Throw,
}

const PRIMITIVES: [(&str, Primitive, usize); 9] = {
    use Primitive::*;
    [
        ("+", Add, 2),
        ("-", Subtract, 2),
        ("*", Multiply, 2),
        ("<", Less, 2),
        ("cons", Cons, 2),
        ("car", Car, 1),
        ("cdr", Cdr, 1),
        ("print", Print, 1),
        ("throw", Throw, 1),
    ]
};

#[derive(Clone, Copy)]
pub enum Place {
    Local(usize),
    Captured(usize),
    Global(usize),
}

pub enum Expression {
    Integer(i32),
    Get(Place),
    Set(Place, Box<Expression>),
    Sequence(Vec<Expression>),
    If(Box<[Expression; 3]>),
    While(Box<[Expression; 2]>),
    /// The local that gets what is thrown, the body and the handler.
    Try(usize, Box<[Expression; 2]>),
    /// The number of the function, and what it captures.
    Closure(usize, Vec<Place>),
    /// The closure comes first.
    Call(Vec<Expression>),
    Primitive(Primitive, Vec<Expression>),
}

pub struct Function {
    /// How many of the locals are parameters.
    pub arity: usize,
    pub locals: usize,
    pub body: Expression,
}

/// The last function is the top level.
pub type Program = Vec<Function>;

/// The error starts with the number of its line.
pub fn parse(text: &str) -> Result<Program, String> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let code = text.split(';').next().unwrap_or_default().replace('(', " ( ").replace(')', " ) ");
        tokens.extend(code.split_whitespace().map(|token| (token.to_owned(), line)));
    }
    tokens.reverse();
    let mut parser = Parser { tokens, scopes: vec![Scope::default()], ..Parser::default() };
    let mut body = Vec::new();
    while !parser.tokens.is_empty() {
        body.push(parser.expression().map_err(|problem| format!("{}: {problem}", parser.line))?);
    }
    parser.program.push(Function { arity: 0, locals: parser.scopes[0].locals, body: Expression::Sequence(body) });
    Ok(parser.program)
}

/// The names of one function.
#[derive(Default)]
struct Scope {
    visible: Vec<(String, usize)>,
    locals: usize,
    /// Each with its place in the function around this one.
    captured: Vec<(String, Place)>,
}

#[derive(Default)]
struct Parser {
    /// Each with its line, and the next one last.
    tokens: Vec<(String, u32)>,
    line: u32,
    scopes: Vec<Scope>,
    globals: Vec<String>,
    program: Program,
}

impl Parser {
    fn next(&mut self) -> Result<String, String> {
        let token;
        (token, self.line) = self.tokens.pop().ok_or("a `)` is missing")?;
        Ok(token)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.tokens.pop_if(|token| token.0 == wanted).is_some()
    }

    fn expression(&mut self) -> Result<Expression, String> {
        match self.next()?.as_str() {
            "(" => self.form(),
            token if let Ok(number) = token.parse::<i32>() => Ok(Expression::Integer(number)),
            name => self.find(name, self.scopes.len() - 1).map(Expression::Get),
        }
    }

    /// The expressions up to the closing bracket.
    fn rest(&mut self) -> Result<Vec<Expression>, String> {
        let mut expressions = Vec::new();
        while !self.eat(")") {
            expressions.push(self.expression()?);
        }
        Ok(expressions)
    }

    fn exactly<const N: usize>(&mut self) -> Result<[Expression; N], String> {
        self.rest()?.try_into().map_err(|_| format!("expected {N} operands"))
    }

    fn form(&mut self) -> Result<Expression, String> {
        if let Some((name, primitive, arity)) = PRIMITIVES.into_iter().find(|entry| self.eat(entry.0)) {
            let operands = Some(self.rest()?).filter(|operands| operands.len() == arity);
            Ok(Expression::Primitive(primitive, operands.ok_or(format!("`{name}` takes {arity} operands"))?))
        } else if self.eat("define") {
            let name = self.next()?;
            if self.globals.len() == GLOBALS || self.globals.contains(&name) {
                return Err(format!("`{name}` is defined twice, or is one global too many"));
            }
            self.globals.push(name);
            self.assignment(Place::Global(self.globals.len() - 1))
        } else if self.eat("set") {
            let name = self.next()?;
            match self.find(&name, self.scopes.len() - 1)? {
                Place::Captured(_) => Err(format!("a closure cannot set `{name}`")),
                place => self.assignment(place),
            }
        } else if self.eat("let") {
            let (name, value) = (self.next()?, self.expression()?);
            let (local, body) = self.with_local(name)?;
            Ok(Expression::Sequence(vec![Expression::Set(Place::Local(local), value.into()), body]))
        } else if self.eat("try") {
            let (body, name) = (self.expression()?, self.next()?);
            let (local, handler) = self.with_local(name)?;
            Ok(Expression::Try(local, [body, handler].into()))
        } else if self.eat("if") {
            Ok(Expression::If(self.exactly()?.into()))
        } else if self.eat("while") {
            Ok(Expression::While([self.expression()?, Expression::Sequence(self.rest()?)].into()))
        } else if self.eat("fn") {
            self.closure()
        } else {
            let callee = self.expression()?;
            Ok(Expression::Call([callee].into_iter().chain(self.rest()?).collect()))
        }
    }

    fn assignment(&mut self, place: Place) -> Result<Expression, String> {
        self.exactly().map(|[value]| Expression::Set(place, value.into()))
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the top level has a scope")
    }

    fn bind(&mut self, name: String) -> usize {
        let scope = self.scope();
        scope.visible.push((name, scope.locals));
        scope.locals += 1;
        scope.locals - 1
    }

    /// Reads a body in which `name` is a new local.
    fn with_local(&mut self, name: String) -> Result<(usize, Expression), String> {
        let (local, body) = (self.bind(name), self.rest()?);
        self.scope().visible.pop();
        Ok((local, Expression::Sequence(body)))
    }

    fn closure(&mut self) -> Result<Expression, String> {
        if !self.eat("(") {
            return Err("`fn` needs a list of parameters".into());
        }
        self.scopes.push(Scope::default());
        while !self.eat(")") {
            let name = self.next()?;
            self.bind(name);
        }
        let (arity, body) = (self.scope().locals, Expression::Sequence(self.rest()?));
        let Scope { locals, captured, .. } = self.scopes.pop().expect("it has just been pushed");
        self.program.push(Function { arity, locals, body });
        Ok(Expression::Closure(self.program.len() - 1, captured.into_iter().map(|entry| entry.1).collect()))
    }

    fn find(&mut self, name: &str, depth: usize) -> Result<Place, String> {
        let scope = &self.scopes[depth];
        if let Some(&(_, local)) = scope.visible.iter().rfind(|entry| entry.0 == name) {
            return Ok(Place::Local(local));
        } else if let Some(at) = scope.captured.iter().position(|entry| entry.0 == name) {
            return Ok(Place::Captured(at));
        } else if depth == 0 {
            let global = self.globals.iter().position(|global| global == name);
            return global.map(Place::Global).ok_or(format!("`{name}` is not defined"));
        }
        let outer = self.find(name, depth - 1)?;
        if let Place::Global(_) = outer {
            return Ok(outer);
        }
        self.scopes[depth].captured.push((name.into(), outer));
        Ok(Place::Captured(self.scopes[depth].captured.len() - 1))
    }
}
