//! Structs and arrays as values.

use super::types::Ty;
use super::writer::{Value, Writer};

impl Writer {
    pub fn aggregate(&mut self, ty: &Ty) -> Value {
        if self.one_in(3) && !ty.members().is_empty() {
            return ty.members().iter().enumerate().fold(Value::new(ty, "poison"), |whole, (index, member)| {
                let member = self.value(member);
                self.define(ty, format!("insertvalue {whole}, {member}, {index}"))
            });
        }
        let whole = self.loose_value(ty);
        let Some((path, member)) = self.some_member(ty) else { return whole };
        let member = self.loose_value(&member);
        self.define(ty, format!("insertvalue {whole}, {member}{path}")).loose_if(whole.loose || member.loose)
    }

    /// A member of one of the case's aggregates, if the one that is tried has this type.
    pub fn taken_apart(&mut self, ty: &Ty) -> Option<Value> {
        let from = self.some_type();
        let (path, _) = self.some_member(&from).filter(|(_, member)| member == ty)?;
        let whole = self.loose_value(&from);
        Some(self.define(ty, format!("extractvalue {whole}{path}")).loose_if(whole.loose))
    }

    /// The indices that lead to a member at any depth, each after a comma, and its type.
    fn some_member(&mut self, ty: &Ty) -> Option<(String, Ty)> {
        let members = Some(ty.members()).filter(|members| ty.is_aggregate() && !members.is_empty())?;
        let index = self.rng.u32(..members.len() as u32);
        let member = &members[index as usize];
        Some(match self.some_member(member) {
            Some((rest, inner)) if !self.one_in(3) => (format!(", {index}{rest}"), inner),
            _ => (format!(", {index}"), member.clone()),
        })
    }
}
