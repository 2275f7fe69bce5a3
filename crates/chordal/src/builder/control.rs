//! The parameters of blocks, and `if`s and loops that make their own blocks.

use super::body::Body;
use super::{Builder, Type, Value};
use chordal_builder::Block;
use chordal_ir::{self as ir, Edge};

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
    /// Adds a parameter to a block that no edge leads to yet. Each [edge](Block::with) gives it its value.
    #[track_caller]
    pub fn block_param(&mut self, block: Block, ty: impl Into<Type>) -> Value {
        self.in_function("block_param", |body, _| {
            let ty = ty.into();
            ty.check(body.arch)?;
            if ty.is_aggregate() {
                return Err("an aggregate cannot be a block's parameter; pass it in a variable".into());
            }
            let param = body.core.block_param(block, ty.ir(body.arch))?;
            Ok(body.note(param, ty, None))
        })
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
        self.instruction("begin_if", |body, _| body.begin_if(condition).map(drop));
    }

    /// [`begin_if`](Builder::begin_if) for a condition that seldom holds, as that of a slow path.
    #[track_caller]
    pub fn begin_cold_if(&mut self, condition: Value) {
        self.instruction("begin_cold_if", |body, _| body.begin_if(condition).map(|then| body.core.set_cold(then)));
    }

    /// What follows, up to [`end_if`](Builder::end_if), runs if the condition does not hold.
    #[track_caller]
    pub fn begin_else(&mut self) {
        self.in_function("begin_else", |body, _| {
            let Construct::Then { join: otherwise } = body.close("end_if")? else {
                return Err("the `if` already has an `else`".into());
            };
            let join = body.core.add_inner_block();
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
            let (top, exit) = (body.core.add_inner_block(), body.core.add_inner_block());
            body.fall_to(top);
            body.begin(Construct::Loop { top, exit }, top);
            Ok(())
        });
    }

    /// Leaves the innermost loop if a `Bool` does not hold: the test of a `while`.
    #[track_caller]
    pub fn break_unless(&mut self, condition: Value) {
        self.instruction("break_unless", |body, _| {
            let ((_, exit), next) = (body.innermost_loop()?, body.core.add_inner_block());
            body.branch(condition, next, exit)?;
            body.core.ir.switch_to(next);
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
            body.core.ir.switch_to(after);
            body.core.open();
            Ok(())
        });
    }
}

impl Body<'_> {
    /// Gives the block that runs if the condition holds.
    fn begin_if(&mut self, condition: Value) -> Result<ir::Block, String> {
        let (then, join) = (self.core.add_inner_block(), self.core.add_inner_block());
        self.branch(condition, then, join)?;
        self.begin(Construct::Then { join }, then);
        Ok(then)
    }

    fn branch(&mut self, condition: Value, if_true: ir::Block, if_false: ir::Block) -> Result<(), String> {
        let condition = self.expect(condition, &Type::Bool, "the condition")?;
        self.core.ir.branch(condition, Edge::new(if_true, &[]), Edge::new(if_false, &[]));
        Ok(())
    }

    /// Ends the current block with a jump, unless it has ended.
    fn fall_to(&mut self, to: ir::Block) {
        if !self.core.has_ended(self.core.ir.current_block()) {
            self.core.ir.jump(to, &[]);
        }
    }

    fn begin(&mut self, construct: Construct, first: ir::Block) {
        self.locals.constructs.push((construct, self.core.site));
        self.core.ir.switch_to(first);
    }

    /// Takes the innermost construct, which must be one that `closer` ends.
    fn close(&mut self, closer: &str) -> Result<Construct, String> {
        match self.locals.constructs.pop() {
            Some((construct, _)) if construct.closer() == closer => Ok(construct),
            Some((construct, _)) => Err(format!("`{}` must come first", construct.closer())),
            None => Err("no `if` or loop has begun".into()),
        }
    }

    fn innermost_loop(&self) -> Result<(ir::Block, ir::Block), String> {
        let found = self.locals.constructs.iter().rev().find_map(|&(construct, _)| match construct {
            Construct::Loop { top, exit } => Some((top, exit)),
            _ => None,
        });
        found.ok_or_else(|| "it is in no loop".into())
    }
}
