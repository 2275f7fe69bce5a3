//! The state of one function while it is built: the nodes behind its handles, and what to check at its end.

use crate::layer::{Handle, Site};
use crate::{Block, Value};
use chordal_base::symbol::Globals;
use chordal_base::{Cfg, Dominators};
use chordal_ir::debug::EntryId;
use chordal_ir::{self as ir, Build, SourcePos, Type, Verifier};
use std::cell::Cell;

/// A misuse that shows only in the whole function, after the call that is to blame.
type Fault = (Site, String);

/// Tables start with room for a small function, which would otherwise spend a tenth of its time growing them.
pub const SMALL_FUNCTION: usize = 64;

/// The tables of a larger function are not kept for the next.
const MOST_SPARE_NODES: usize = 1 << 13;

thread_local! {
    /// The tables of the last function that this thread has ended. A JIT has a new builder for each function.
    static SPARE: Cell<Option<Box<ir::Variables>>> = const { Cell::new(None) };
}

pub struct Body {
    pub ir: ir::Builder,
    pub tag: u32,
    pub ssa: Box<ir::Variables>,
    /// The call that is under way.
    pub site: Site,
    /// The variables that have handles.
    pub(crate) variables: Vec<ir::Variable>,
    pub(crate) blocks: Vec<BlockState>,
    /// It has edges whose rules only the verifier knows: those of `invoke`, and those to a landing pad.
    pub(crate) needs_verifier: bool,
    values: Vec<Defined>,
    /// The uses of values outside their own blocks: where each is defined, and where it is used.
    distant_uses: Vec<(ir::Block, ir::Block, Site)>,
    /// The scope of the source that the calls stand in, and the inlined call that has brought it here.
    scope: (EntryId, SourcePos),
    /// The place that the calls stand for, and its number in the function.
    position: (Option<ir::Location>, SourcePos),
}

/// What a value's handle stands for.
#[derive(Clone, Copy)]
struct Defined {
    node: ir::Value,
    home: ir::Block,
    /// The layer above has made it, and the node is only the address of its bytes.
    is_aggregate: bool,
}

pub(crate) struct BlockState {
    /// The call that made it or last added to it.
    last_site: Site,
    /// An edge leads to it, so that its parameters are settled.
    pub is_target: bool,
    pub is_cold: bool,
}

impl BlockState {
    fn new(site: Site) -> BlockState {
        BlockState { last_site: site, is_target: false, is_cold: false }
    }
}

impl Body {
    pub(crate) fn new(mut function: ir::Function, tag: u32, site: Site) -> Body {
        function.nodes.values_mut().reserve(SMALL_FUNCTION);
        function.homes.values_mut().reserve(SMALL_FUNCTION);
        Body {
            ir: ir::Builder::for_front_end(function),
            tag,
            ssa: SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default(),
            site,
            variables: Vec::new(),
            blocks: vec![BlockState::new(site)],
            needs_verifier: false,
            values: Vec::with_capacity(SMALL_FUNCTION),
            distant_uses: Vec::new(),
            scope: (EntryId::NONE, SourcePos::NONE),
            position: (None, SourcePos::NONE),
        }
    }

    // Places in the source.

    #[inline]
    pub(crate) fn set_site(&mut self, site: Site) {
        self.site = site;
        if self.position.0 != site.position {
            self.renew_position();
        }
    }

    fn renew_position(&mut self) {
        let (scope, inlined_at) = self.scope;
        let number = match self.site.position {
            Some(location) => self.ir.function_mut().locations.push(ir::Location { scope, inlined_at, ..location }),
            None => SourcePos::NONE,
        };
        self.position = (self.site.position, number);
        self.ir.set_position(number);
    }

    /// The number of the place that the current call stands for.
    pub fn position(&self) -> Result<SourcePos, String> {
        self.position.1.get().ok_or_else(|| "it needs a place in the source; call `set_position` first".into())
    }

    pub fn set_scope(&mut self, scope: EntryId, inlined_at: SourcePos) {
        self.scope = (scope, inlined_at);
        self.renew_position();
    }

    // Blocks.

    pub(crate) fn add_block(&mut self) -> ir::Block {
        self.blocks.push(BlockState::new(self.site));
        self.ir.add_block()
    }

    /// A block that edges lead to without the checks of [`Body::edge`], and that therefore takes no parameters.
    pub fn add_inner_block(&mut self) -> ir::Block {
        self.blocks.push(BlockState { is_target: true, ..BlockState::new(self.site) });
        self.ir.add_block()
    }

    #[inline]
    pub fn has_ended(&self, block: ir::Block) -> bool {
        let function = self.ir.function();
        function.blocks[block].body.last().is_some_and(|&last| function[last].op.is_terminator())
    }

    /// Makes sure that the current block can take an instruction.
    #[inline]
    pub fn open(&mut self) {
        if self.has_ended(self.ir.current_block()) {
            let unreachable = self.add_block();
            self.ir.switch_to(unreachable);
        }
        self.blocks[self.ir.current_block().index()].last_site = self.site;
    }

    #[inline]
    pub fn block(&self, block: Block) -> Result<ir::Block, String> {
        let index = block.0.index_in(self.tag, self.blocks.len()).ok_or("the block belongs to another function")?;
        Ok(ir::Block(index as u32))
    }

    #[inline]
    pub fn block_handle(&self, block: ir::Block) -> Block {
        Block(Handle::new(self.tag, block.index()))
    }

    // Values.

    #[inline]
    pub fn define(&mut self, node: ir::Value) -> Value {
        self.define_in(self.ir.current_block(), node)
    }

    /// Defines a value that is the same everywhere in the function.
    #[inline]
    pub fn define_everywhere(&mut self, node: ir::Value) -> Value {
        self.define_in(ir::Block::ENTRY, node)
    }

    #[inline]
    pub(crate) fn define_in(&mut self, home: ir::Block, node: ir::Value) -> Value {
        self.values.push(Defined { node, home, is_aggregate: false });
        Value(Handle::new(self.tag, self.values.len() - 1))
    }

    /// Keeps a value that has just been defined from the IR's methods, which would take it for a pointer.
    pub fn mark_aggregate(&mut self, value: Value) {
        self.values[value.0.index as usize].is_aggregate = true;
    }

    /// A value's node, and the block that defines it. This is no use of it.
    #[inline]
    pub fn find(&self, value: Value) -> Option<(ir::Value, ir::Block)> {
        value.0.index_in(self.tag, self.values.len()).map(|index| (self.values[index].node, self.values[index].home))
    }

    #[inline]
    pub(crate) fn lookup(&self, value: Value) -> Result<(ir::Value, ir::Block), String> {
        self.find(value).ok_or_else(|| "a value belongs to another function".into())
    }

    /// Looks up an operand of the current instruction.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Result<ir::Value, String> {
        let node = self.operand_or_aggregate(value)?;
        if self.values[value.0.index as usize].is_aggregate {
            return Err("an aggregate cannot stand here; give its members, or store it and give the address".into());
        }
        Ok(node)
    }

    /// The same for the layer that knows aggregates.
    #[inline]
    pub fn operand_or_aggregate(&mut self, value: Value) -> Result<ir::Value, String> {
        let ((node, home), user) = (self.lookup(value)?, self.ir.current_block());
        if home != ir::Block::ENTRY
            && home != user
            && self.distant_uses.last().is_none_or(|last| (last.0, last.1) != (home, user))
        {
            self.distant_uses.push((home, user, self.site));
        }
        Ok(node)
    }

    #[inline]
    pub(crate) fn operands(&mut self, values: &[Value]) -> Result<ir::Values, String> {
        let mut nodes = ir::Values::new();
        for &value in values {
            nodes.push(self.operand(value)?);
        }
        Ok(nodes)
    }

    /// Looks up an operand that must have one type. `role` says what it is to the instruction.
    #[inline]
    pub fn expect(&mut self, value: Value, ty: Type, role: impl std::fmt::Display) -> Result<ir::Value, String> {
        let node = self.operand(value)?;
        match self.ir.ty(node) {
            found if found == ty => Ok(node),
            found => Err(format!("{role} must have type {ty}, but has type {found}")),
        }
    }

    /// Looks up operands that must have exactly these types. `role` is what one of them is called.
    pub(crate) fn expect_all(
        &mut self,
        values: &[Value],
        types: impl ExactSizeIterator<Item = Type>,
        role: &str,
    ) -> Result<ir::Values, String> {
        if values.len() != types.len() {
            return Err(format!("it takes {} {role}s, but is given {}", types.len(), values.len()));
        }
        let each = |(index, (&value, ty))| self.expect(value, ty, format_args!("{role} {index}"));
        values.iter().zip(types).enumerate().map(each).collect()
    }

    // The end.

    pub(crate) fn finish(mut self, globals: &Globals) -> Result<ir::Function, Fault> {
        self.ssa.survey(self.ir.function());
        self.check_ends(self.ssa.cfg())?;
        self.check_dominance(self.ssa.cfg(), self.ssa.dominators())?;
        self.weigh_cold_edges();
        let mut function = self.ssa.finish_surveyed(self.ir);
        if function.nodes.len() <= MOST_SPARE_NODES {
            _ = SPARE.try_with(|spare| spare.set(Some(self.ssa)));
        }
        if self.needs_verifier
            && let Err(error) = Verifier::default().check(globals, &function)
        {
            let block = function.homes.get(error.value).and_then(|home| self.blocks.get(home.index()));
            return Err((block.map_or(self.site, |block| block.last_site), error.message));
        }
        if let Err(error) = ir::gc::lower(&mut function) {
            let position = function.locations.get(function.position(error.value)).copied();
            return Err((Site { position, ..self.site }, error.message));
        }
        Ok(function)
    }

    fn check_ends(&self, cfg: &Cfg) -> Result<(), Fault> {
        let Some(open) = cfg.reverse_postorder().iter().find(|&&block| !self.has_ended(block)) else { return Ok(()) };
        let problem = "the block has no end after this; end it with a jump, a branch, a return or `unreachable`";
        Err((self.blocks[open.index()].last_site, problem.into()))
    }

    fn check_dominance(&self, cfg: &Cfg, dominators: &Dominators) -> Result<(), Fault> {
        for &(home, user, site) in &self.distant_uses {
            if cfg.is_reachable(user) && !(cfg.is_reachable(home) && dominators.dominates(home, user)) {
                let problem = "it uses a value that is not computed on every path to it; pass the value in a variable";
                return Err((site, problem.into()));
            }
        }
        Ok(())
    }
}
