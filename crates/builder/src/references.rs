//! References into a collected heap, and values for deoptimisation.

use crate::layer::{Body, Handle};
use crate::{Builder, Root, Value};
use chordal_ir::{self as ir, Build, CallSite, Op, Type};

impl Builder {
    /// Declares a pointer, or an integer as wide, to be a reference: a collector finds it, and may change it, during
    /// each call that it lives across. Addresses that are derived from it move with it.
    ///
    /// This holds for all uses of the value, earlier ones too, and for a variable or a block's parameter while that holds
    /// it. The function needs [`Attributes::GC`](chordal_ir::Attributes::GC).
    #[track_caller]
    pub fn reference(&mut self, value: Value) {
        self.instruction("reference", |body, _| {
            let node = body.operand(value)?;
            body.check_reference(body.ir.ty(node))?;
            body.ir.op(Op::Reference, Type::VOID, ir::Flags::empty(), &[node], 0);
            Ok(())
        });
    }

    /// A cell of the frame that holds a reference, and zero at first. With a `base` it holds an address that moves with
    /// the reference in that other root, which must not be set while this one is in use.
    ///
    /// [`reference`](Builder::reference) makes the roots that it needs. With these a front end does so itself, and must
    /// get each value anew after each call.
    #[track_caller]
    pub fn root(&mut self, ty: Type, base: Option<Root>) -> Root {
        self.in_function("root", |body, _| {
            body.check_reference(ty)?;
            let base = base.map(|base| body.root(base)).transpose()?;
            if base.is_some_and(|base| body.ir.function().roots[base].base.get().is_some()) {
                return Err("its base is derived itself".into());
            }
            Ok(Root(Handle::new(body.tag, body.ir.add_root(ty, base.unwrap_or_default()).index())))
        })
    }

    /// Puts a value into a [root](Builder::root).
    #[track_caller]
    pub fn root_set(&mut self, root: Root, value: Value) {
        self.instruction("root_set", |body, _| {
            let root = body.root(root)?;
            let node = body.expect(value, body.ir.function().roots[root].ty, "the value")?;
            body.ir.root_set(root, node);
            Ok(())
        });
    }

    /// What a [root](Builder::root) holds now.
    #[track_caller]
    pub fn root_get(&mut self, root: Root) -> Value {
        self.instruction("root_get", |body, _| {
            let node = body.ir.root_get(body.root(root)?);
            Ok(body.define(node))
        })
    }
}

impl Body {
    fn check_gc(&self) -> Result<(), String> {
        if self.ir.keeps_places() {
            return Ok(());
        }
        Err("the function has no stack maps; give it `Attributes::GC` before it begins".into())
    }

    fn check_reference(&self, ty: Type) -> Result<(), String> {
        self.check_gc()?;
        if ty == Type::PTR || ty == self.ir.function().word {
            return Ok(());
        }
        Err(format!("a reference is a pointer or an integer as wide, and not {ty}"))
    }

    fn root(&self, root: Root) -> Result<ir::gc::Root, String> {
        let index = root.0.index_in(self.tag, self.ir.function().roots.len());
        Ok(ir::gc::Root(index.ok_or("the root belongs to another function")? as u32))
    }

    /// Makes a call that has values for deoptimisation: these, or some among its arguments.
    pub(crate) fn call_with_deopt(
        &mut self,
        mut site: CallSite,
        address: ir::Value,
        arguments: &[ir::Value],
        values: &[Value],
    ) -> Result<ir::Value, String> {
        self.check_gc()?;
        let values = self.operands(values)?;
        site.add_deopt_values(values.iter().map(|&value| self.ir.ty(value)));
        site.signature.check()?;
        self.ir.function().check_deopt_values(&site)?;
        Ok(self.ir.call(site, address, &[arguments, &values].concat()))
    }
}
