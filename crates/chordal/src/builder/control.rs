//! Blocks and what ends them, and `if`s and loops that make their own blocks.

use super::body::{Body, Typed};
use super::{Block, Builder, Handle, Type, Value};
use chordal_ir::{self as ir, Case, Edge, Op};
use std::collections::HashMap;

/// An `if` or a loop that has begun.
#[derive(Clone, Copy)]
pub(super) enum Construct {
    /// The branch that is being built ends at `join`, unless an `else` follows, which starts there.
    Then {
        join: ir::Block,
    },
    Else {
        join: ir::Block,
    },
    Loop {
        top: ir::Block,
        exit: ir::Block,
    },
}

impl Construct {
    /// The method that ends it.
    pub fn closer(self) -> &'static str {
        if matches!(self, Construct::Loop { .. }) { "end_loop" } else { "end_if" }
    }
}

impl Builder {
    /// A new, empty block of the current function. One that control never reaches is dropped.
    #[track_caller]
    pub fn block(&mut self) -> Block {
        self.in_function("block", |body, _| Ok(Block(Handle::new(body.tag, body.add_block().index()))))
    }

    /// The block that instructions go to.
    #[track_caller]
    pub fn current_block(&mut self) -> Block {
        self.in_function("current_block", |body, _| Ok(Block(Handle::new(body.tag, body.ir.current_block().index()))))
    }

    /// Makes instructions go to the end of a block that has not ended.
    ///
    /// What is built between the end of a block and this call, such as the statements after a `return`, is dropped.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) {
        self.in_function("switch_to", |body, _| match body.block(block)? {
            block if body.has_ended(block) => Err("the block has already ended".into()),
            block => {
                body.ir.switch_to(block);
                Ok(())
            }
        });
    }

    /// Ends the block by going to another.
    #[track_caller]
    pub fn jump(&mut self, to: Block) {
        self.instruction("jump", |body, _| body.target(to).map(|to| body.ir.jump(to, &[])));
    }

    /// Ends the block by going to one of two, by a `Bool`.
    #[track_caller]
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.instruction("branch", |body, _| body.branch(condition, body.target(if_true)?, body.target(if_false)?));
    }

    /// Ends the block by going to the one whose case equals an integer, or else to `default`.
    #[track_caller]
    pub fn switch(&mut self, selector: Value, cases: &[(i128, Block)], default: Block) {
        self.instruction("switch", |body, _| {
            let Typed { node, ty } = body.operand(selector)?;
            if !ty.is_integer() {
                return Err(format!("the selector must be an integer, but has type {ty}"));
            }
            let mask = u128::MAX >> (128 - ty.ir(body.arch).int_bits());
            let mut edges = vec![Edge::new(body.target(default)?, &[])];
            let mut edge_to = HashMap::from([(edges[0].to, 0)]);
            let mut lowered = Vec::with_capacity(cases.len());
            let mut seen = std::collections::HashSet::with_capacity(cases.len());
            for &(value, to) in cases {
                ty.check_integer(value, body.arch)?;
                if !seen.insert(value as u128 & mask) {
                    return Err(format!("it has two cases for {value}"));
                }
                let edge = *edge_to.entry(body.target(to)?).or_insert_with_key(|&to| {
                    edges.push(Edge::new(to, &[]));
                    edges.len() as u32 - 1
                });
                lowered.push(Case { value: value as u128 & mask, edge });
            }
            body.ir.switch(node, lowered, edges);
            Ok(())
        });
    }

    /// Ends the block by stopping the program with a signal.
    #[track_caller]
    pub fn trap(&mut self) {
        self.stop("trap", Op::Trap);
    }

    /// Ends the block with the promise that control never gets here.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.stop("unreachable", Op::Unreachable);
    }

    #[track_caller]
    fn stop(&mut self, name: &'static str, op: Op) {
        self.instruction(name, |body, _| {
            body.ir.terminate(op, &[], 0, []);
            Ok(())
        });
    }

    /// What follows, up to [`begin_else`](Builder::begin_else) or [`end_if`](Builder::end_if), runs if a `Bool` holds.
    ///
    /// ```
    /// # use chordal::{Arch, Builder, Comparison, Signature, Type};
    /// # let mut b = Builder::new(Arch::X86_64);
    /// # let larger = b.declare_function("larger", Signature::new([Type::F64, Type::F64], Type::F64));
    /// # b.begin_function(larger);
    /// let (x, y) = (b.param(0), b.param(1));
    /// let less = b.compare(Comparison::Lt, x, y);
    /// b.begin_if(less);
    /// b.ret(y);
    /// b.begin_else();
    /// b.ret(x);
    /// b.end_if();
    /// # b.end_function();
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn begin_if(&mut self, condition: Value) {
        self.instruction("begin_if", |body, _| {
            let (then, join) = (body.add_block(), body.add_block());
            body.branch(condition, then, join)?;
            body.begin(Construct::Then { join }, then);
            Ok(())
        });
    }

    /// What follows, up to [`end_if`](Builder::end_if), runs if the condition does not hold.
    #[track_caller]
    pub fn begin_else(&mut self) {
        self.in_function("begin_else", |body, _| {
            let Construct::Then { join: otherwise } = body.close("end_if")? else {
                return Err("the `if` already has an `else`".into());
            };
            let join = body.add_block();
            body.fall_to(join);
            body.begin(Construct::Else { join }, otherwise);
            Ok(())
        });
    }

    /// Ends the innermost `if`.
    #[track_caller]
    pub fn end_if(&mut self) {
        self.end("end_if");
    }

    /// What follows, up to [`end_loop`](Builder::end_loop), runs again and again.
    ///
    /// ```
    /// # use chordal::{Arch, Builder, Comparison, Signature, Type};
    /// # let mut b = Builder::new(Arch::X86_64);
    /// # let power = b.declare_function("power_above", Signature::new([Type::U64], Type::U64));
    /// # b.begin_function(power);
    /// let (limit, one, power) = (b.param(0), b.int(Type::U64, 1), b.variable(Type::U64));
    /// b.set(power, one);
    /// b.begin_loop();
    /// let now = b.get(power);
    /// let too_small = b.compare(Comparison::Le, now, limit);
    /// b.break_unless(too_small);
    /// let doubled = b.shl(now, one);
    /// b.set(power, doubled);
    /// b.end_loop();
    /// b.ret(now);
    /// # b.end_function();
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn begin_loop(&mut self) {
        self.instruction("begin_loop", |body, _| {
            let (top, exit) = (body.add_block(), body.add_block());
            body.fall_to(top);
            body.begin(Construct::Loop { top, exit }, top);
            Ok(())
        });
    }

    /// Leaves the innermost loop if a `Bool` does not hold: the test of a `while`.
    #[track_caller]
    pub fn break_unless(&mut self, condition: Value) {
        self.instruction("break_unless", |body, _| {
            let ((_, exit), next) = (body.innermost_loop()?, body.add_block());
            body.branch(condition, next, exit)?;
            body.ir.switch_to(next);
            Ok(())
        });
    }

    /// Ends the block by leaving the innermost loop.
    #[track_caller]
    pub fn break_loop(&mut self) {
        self.instruction("break_loop", |body, _| body.innermost_loop().map(|(_, exit)| body.fall_to(exit)));
    }

    /// Ends the block by going to the top of the innermost loop.
    #[track_caller]
    pub fn continue_loop(&mut self) {
        self.instruction("continue_loop", |body, _| body.innermost_loop().map(|(top, _)| body.fall_to(top)));
    }

    /// Ends the innermost loop.
    #[track_caller]
    pub fn end_loop(&mut self) {
        self.end("end_loop");
    }

    #[track_caller]
    fn end(&mut self, closer: &'static str) {
        self.in_function(closer, |body, _| {
            let (next, after) = match body.close(closer)? {
                Construct::Then { join } | Construct::Else { join } => (join, join),
                Construct::Loop { top, exit } => (top, exit),
            };
            body.fall_to(next);
            body.ir.switch_to(after);
            body.open();
            Ok(())
        });
    }
}

impl Body {
    fn target(&self, block: Block) -> Result<ir::Block, String> {
        match self.block(block)? {
            ir::Block::ENTRY => {
                Err("nothing may go to the function's first block; start a new one for the loop".into())
            }
            block => Ok(block),
        }
    }

    fn branch(&mut self, condition: Value, if_true: ir::Block, if_false: ir::Block) -> Result<(), String> {
        let condition = self.expect(condition, &Type::Bool, "the condition")?;
        self.ir.branch(condition, Edge::new(if_true, &[]), Edge::new(if_false, &[]));
        Ok(())
    }

    /// Ends the current block with a jump, unless it has ended.
    fn fall_to(&mut self, to: ir::Block) {
        if !self.has_ended(self.ir.current_block()) {
            self.ir.jump(to, &[]);
        }
    }

    fn begin(&mut self, construct: Construct, first: ir::Block) {
        self.constructs.push((construct, self.site));
        self.ir.switch_to(first);
    }

    /// Takes the innermost construct, which must be one that `closer` ends.
    fn close(&mut self, closer: &str) -> Result<Construct, String> {
        match self.constructs.pop() {
            Some((construct, _)) if construct.closer() == closer => Ok(construct),
            Some((construct, _)) => Err(format!("`{}` must come first", construct.closer())),
            None => Err("no `if` or loop has begun".into()),
        }
    }

    fn innermost_loop(&self) -> Result<(ir::Block, ir::Block), String> {
        let found = self.constructs.iter().rev().find_map(|&(construct, _)| match construct {
            Construct::Loop { top, exit } => Some((top, exit)),
            _ => None,
        });
        found.ok_or_else(|| "it is in no loop".into())
    }
}
