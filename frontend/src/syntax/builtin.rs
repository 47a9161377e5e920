//! The names that the language reserves: primitive types, and the built-ins named after them.

use super::ast::{Name, Primitive};
use super::tree::Node;
use crate::diagnostics::{Fault, Feature, Mistake};
use crate::{ArithOp, Type};

/// Splits the name of a primitive type into its family and its width, which may be empty.
fn spelling(name: &str) -> Option<(&'static str, &str)> {
    const FAMILIES: [&str; 7] = ["int", "uint", "string", "float", "decimal", "boolean", "datetime"];
    FAMILIES.into_iter().find_map(|family| match (family, name.strip_prefix(family)?) {
        (_, width @ "")
        | ("int" | "uint", width @ ("8" | "16" | "32" | "64"))
        | ("float", width @ ("32" | "64"))
        | ("decimal", width @ ("64" | "128"))
        | ("int", width @ "128") => Some((family, width)),
        _ => None,
    })
}

/// The type that `name` or `name[keys]` spells, if it spells one.
pub fn primitive(name: Name, keys: Option<&[Node]>) -> Result<Option<Primitive>, Fault> {
    let Some((family, suffix)) = spelling(name.text) else { return Ok(None) };
    let unknown_width = || Mistake::UnknownWidth.at(name.span);
    let width = match keys {
        None => suffix,
        Some([width]) if suffix.is_empty() => width.text().trim_end(),
        Some(_) => return Err(unknown_width()),
    };
    let unsupported = |ty| Err(Mistake::Unsupported(Feature::Type(ty)).at(name.span));
    let (ty, range) = match (family, width) {
        ("string", "") => (Type::String, None),
        ("int", "" | "64") => (Type::Int, None),
        ("int", "8") => (Type::Int, Some(i8::MIN.into()..=i8::MAX.into())),
        ("int", "16") => (Type::Int, Some(i16::MIN.into()..=i16::MAX.into())),
        ("int", "32") => (Type::Int, Some(i32::MIN.into()..=i32::MAX.into())),
        ("uint", "8") => (Type::Int, Some(0..=u8::MAX.into())),
        ("uint", "16") => (Type::Int, Some(0..=u16::MAX.into())),
        ("uint", "32") => (Type::Int, Some(0..=u32::MAX.into())),
        ("uint", "" | "64") => (Type::Int, Some(0..=i64::MAX)),
        ("int", "128") => return unsupported("int128"),
        ("int" | "uint" | "string", _) => return Err(unknown_width()),
        _ => return unsupported(family),
    };
    Ok(Some(Primitive { ty, range }))
}

/// The operator that `name` stands for. Any other name of the form `type:operation` is refused.
pub fn function(name: Name) -> Result<Option<ArithOp>, Fault> {
    match name.text.split_once(':') {
        Some(("int", "mod")) => Ok(Some(ArithOp::Remainder)),
        Some((prefix, _)) if spelling(prefix).is_some() => {
            Err(Mistake::Unsupported(Feature::BuiltIn(name.text.into())).at(name.span))
        }
        _ => Ok(None),
    }
}

/// `true` and `false` are literals, although they look like variables.
pub fn refuse_boolean(name: Name) -> Result<(), Fault> {
    match name.text {
        "true" | "false" => Err(Mistake::Unsupported(Feature::Type("boolean")).at(name.span)),
        _ => Ok(()),
    }
}
