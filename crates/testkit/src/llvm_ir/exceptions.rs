//! Throwing, catching and cleaning up, as a C++ front end writes them.

use super::control::Edge;
use super::types::{I32, Ty};
use super::writer::{Value, Writer};

/// What `throw_some` throws. Each is four bytes long.
const THROWN: [&str; 3] = ["@_ZTIi", "@_ZTIj", "@_ZTIf"];

/// A landing pad that is still to be written.
pub struct Pad {
    label: String,
    phi_types: Vec<Ty>,
    edges: Vec<Edge>,
}

impl Writer {
    /// Throws in about half of the rounds.
    pub fn throw_some(&mut self) {
        let shift = Value::new(&I32, self.rng.u32(..1000).to_string());
        let number = self.binary("add", &self.round(), &shift);
        self.may_throw(None, &format!("void @throw_some(i32 signext {})", number.name));
    }

    /// A `call`, or an `invoke` if there is a landing pad. Without a `result`, the value that is given is of no use.
    pub fn may_throw(&mut self, result: Option<&Ty>, call: &str) -> Value {
        let (mut instruction, mut next) = (format!("call {call}"), None);
        if let Some(mut pad) = self.body.pad.take() {
            pad.edges.push(self.edge(&pad.phi_types));
            let label = next.insert(self.fresh("next"));
            instruction = format!("invoke {call} to label %{label} unwind label %{}", pad.label);
            self.body.pad = Some(pad);
        }
        let value = match result {
            Some(ty) => self.define(ty, instruction),
            None => {
                self.emit(instruction);
                self.round()
            }
        };
        if let Some(label) = next {
            self.start_block(&label);
        }
        value
    }

    /// Statements with a landing pad, which catches some exceptions and may clean up after the others.
    pub fn guarded(&mut self) {
        let pad = Pad { label: self.fresh("pad"), phi_types: self.phi_types(), edges: Vec::new() };
        let (types, join) = (self.phi_types(), self.fresh("join"));
        let outer = self.body.pad.replace(pad);
        let mut edges = vec![self.apart(|writer| {
            writer.call();
            writer.statements(2);
            writer.throw_some();
            writer.edge(&types)
        })];
        self.emit(format!("br label %{join}"));
        let pad = std::mem::replace(&mut self.body.pad, outer).expect("the pad was set above");
        edges.extend(self.apart(|writer| writer.landing_pad(&pad, &types, &join)));
        self.join(&join, &edges);
    }

    /// Gives the edges from its handlers to `join`.
    fn landing_pad(&mut self, pad: &Pad, types: &[Ty], join: &str) -> Vec<Edge> {
        let mut caught: Vec<&str> = THROWN.into_iter().filter(|_| self.one_in(3)).collect();
        self.rng.shuffle(&mut caught);
        let catches_all = self.one_in(4);
        let cleans_up = !catches_all && (caught.is_empty() || self.rng.bool());
        let clauses = caught.iter().chain(catches_all.then_some(&"null")).map(|name| format!(" catch ptr {name}"));
        let (landed, clauses) = (Ty::pair(&Ty::Ptr, &I32), clauses.collect::<String>());

        self.body.has_personality = true;
        let phis = self.meet(&pad.label, &pad.edges);
        let both =
            self.define(&landed, format!("landingpad {landed} {}{clauses}", if cleans_up { "cleanup" } else { "" }));
        let exception = self.define(&Ty::Ptr, format!("extractvalue {both}, 0"));
        let selector = self.define(&I32, format!("extractvalue {both}, 1"));
        let mut edges = Vec::new();
        for name in caught {
            let (handler, next) = (self.fresh("catch"), self.fresh("next"));
            let id = self.intrinsic("eh.typeid.for", &I32, &[&Value::new(&Ty::Ptr, name)]);
            let matches = self.compare("icmp eq", &selector, &id);
            self.emit(format!("br {matches}, label %{handler}, label %{next}"));
            self.start_block(&handler);
            edges.push(self.handler(&exception, &phis, types, join));
            self.start_block(&next);
        }
        if catches_all {
            edges.push(self.handler(&exception, &phis, types, join));
            return edges;
        }
        // Without `cleanup`, only inlining brings another exception here, and that must not show.
        if cleans_up {
            phis.iter().for_each(|phi| self.show(phi));
            self.body.regions.clone().iter().for_each(|region| self.show_region(region));
        }
        self.emit(format!("resume {both}"));
        edges
    }

    fn handler(&mut self, exception: &Value, phis: &[Value], types: &[Ty], join: &str) -> Edge {
        let object = self.define(&Ty::Ptr, format!("call ptr @__cxa_begin_catch({exception}) nounwind"));
        let thrown = self.define(&I32, format!("load i32, {object}"));
        self.emit("call void @__cxa_end_catch() nounwind");
        phis.iter().chain([&thrown]).for_each(|value| self.show(value));
        let edge = self.apart(|writer| {
            writer.statements(1);
            writer.edge(types)
        });
        self.emit(format!("br label %{join}"));
        edge
    }
}
