//! Branches and loops for expansions, with values of any type along their edges.

use super::emit::Emitter;
use chordal_ir::{Block, Build, Edge, Op, Type, Value, Values};

/// Edge weights for a branch that nearly always goes one way.
pub(super) const LIKELY: u32 = 1000;
pub(super) const UNLIKELY: u32 = 1;

impl Emitter<'_> {
    pub fn phi(&mut self, block: Block, ty: Type) -> Value {
        self.assemble(ty, &mut |this, ty| this.builder.add_phi(block, ty))
    }

    pub fn edge(&mut self, to: Block, args: &[Value], weight: u32) -> Edge {
        let mut registers = Values::new();
        args.iter().for_each(|&arg| self.flatten(arg, &mut registers));
        Edge { to, weight, args: registers }
    }

    /// Ends the current block with a jump to a new one, which has a phi for each of `args`, and goes on there.
    pub fn begin_loop<const N: usize>(&mut self, args: [Value; N]) -> (Block, [Value; N]) {
        let header = self.builder.add_block();
        let phis = args.map(|arg| self.phi(header, self.ty(arg)));
        let entry = self.edge(header, &args, 0);
        self.builder.terminate(Op::Jump, &[], 0, [entry]);
        self.builder.switch_to(header);
        (header, phis)
    }

    /// Ends the current block with a branch that takes `taken` if `condition` holds, and else goes on in a new block.
    pub fn leave_if(&mut self, condition: Value, taken: Edge, other_weight: u32) {
        let next = self.builder.add_block();
        self.builder.branch(condition, taken, Edge { to: next, weight: other_weight, args: Values::new() });
        self.builder.switch_to(next);
    }
}
